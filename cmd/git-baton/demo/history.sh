git init -q -b main
git config user.name Demo
git config user.email demo@example.com
git init -q -b main --bare ../origin.git
git remote add origin ../origin.git

mv price.sh ../price.sh
sed '/^	if /,/^	fi/d' ../price.sh >price.sh
git add -A
git commit -qm 'Print receipts'
git push -qu origin main

mv ../price.sh price.sh
git commit -qam 'Give a discount on ten or more'
