# Prints what a confined command could do and must not, or could not and must.
# Arguments: a writable folder, a closed file, a read-only file, a port that is served outside.
(: >"$1/written") 2>/dev/null || echo "cannot write in its own folder"
(: <"$3") 2>/dev/null || echo "cannot read an open file"
(: <"$2") 2>/dev/null && echo "can read a closed file"
(: >>"$3") 2>/dev/null && echo "can write to a read-only file"
chmod 666 "$3" 2>/dev/null && echo "can change the mode of a read-only file"
(: <>"/dev/tcp/127.0.0.1/$4") 2>/dev/null && echo "can reach a server outside"
echo done
