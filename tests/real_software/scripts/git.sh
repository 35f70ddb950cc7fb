# needs: git
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.invalid
export GIT_{AUTHOR,COMMITTER}_DATE='2020-01-01T00:00:00Z'
git init --quiet --initial-branch main .
for revision in 1 2 3 4 5; do
    for file in $(seq 20); do
        seq "$file" $((revision * 300)) >"file$file"
    done
    git add .
    git commit --message "Revision $revision"
done
git gc --aggressive --quiet
git fsck --full --strict
git log --stat
