# Makes the repository in which the examples of the docs and the help are run.
# It starts in the empty folder repo, and is given the scripted model's address.

mkdir -p ../bin "$HOME/.pi/agent" auth pkg .pi/agent-memory/worker
for tool in go make; do
	printf '#!/bin/sh\n' >../bin/$tool
	chmod +x ../bin/$tool
done
provider='"baseUrl": "'$1'/v1", "api": "openai-completions", "apiKey": "scripted"'
cat >"$HOME/.pi/agent/models.json" <<JSON
{"providers": {"deepseek": {$provider}, "scripted": {$provider, "models": [{"id": "claude-opus"}]}}}
JSON
echo '{"defaultProvider": "deepseek", "defaultModel": "deepseek-v4-pro"}' >"$HOME/.pi/agent/settings.json"
git config --global user.name Ada
git config --global user.email ada@example.com
git config --global core.editor true

git init -q --template= -b main
git init -q --template= --bare ../remote.git
git remote add origin ../remote.git
git remote add upstream ../remote.git
echo '- Run the tests.' >.pi/agent-memory/worker/MEMORY.md
echo 'Keep the old endpoint.' >my-plan.md
seq 50 | tee auth/login.go pkg/fetch.go >price.sh
git add -A
git commit -qm First
git tag v1.2
git push -q origin main main:refactor
git switch -qc topic
echo 51 >>pkg/fetch.go
git commit -qam Second

git baton chain 'scout "look" -> (planner "plan" | sh "echo ok >{chain_dir}/progress.md") -> (worker "work" | sh "echo new >>price.sh")'
git for-each-ref --format='%(refname:lstrip=2)' refs/baton >../run-id
git baton gc # a copy must not share this repository's worktrees
git repack -adq # fewer files to copy
