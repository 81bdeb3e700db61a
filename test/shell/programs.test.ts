import { join } from "node:path";
import { expect, test } from "vitest";
import { createScopeFixture } from "./scope-fixture.ts";
import { LINK_ENTRIES } from "./scratch-tree.ts";

test.each([
  "ls -la * | grep -v x | head -3",
  "rg -n --hidden -g '*.ts' x src | sort -u | uniq -c",
  "cat $(ls) 2>/dev/null >&2",
  "sed -n '/w/,$p;s/a/w b/' a.txt",
  "awk -F: 'NR>=2 || /x/ {print $1}' a.txt",
  "find . -name '*.txt' -not -path '*/x/*' -exec wc -l {} + | xargs grep x",
  "env LC_ALL=C timeout 5 /bin/ls",
  "command -v node",
  "arch",
  "tree -aL 2 -I dist; tree -L2",
  '[ -n "$(ls)" ] && [ "$(ls)" = "$(pwd)" ]',
  "git grep -3 signature; git log --format='%h %gd'",
  "git status --short && git --no-pager -C src log --oneline -5 && git diff --stat HEAD~1",
  "git branch -a; git branch --list 'f*'; git tag; git stash list; git remote -v; git config --get user.name",
])("a read-only command has no scope: %s", (command) => {
  expect(createScopeFixture().describeScope(command)).toBe("none");
});

test.each([
  "rg --pre ./x a",
  "fd -x rm",
  "tree -o out",
  "tree -Io pattern out",
  "tree -aPo pattern out",
  "tree -L2o out",
  "tree -LR 1",
  "file -C -m magic",
  "base64 -o out",
  "sort --out=a.txt b.txt",
  "sort $(cat options)",
  "sed -f script a.txt",
  "sed '1e make' a.txt",
  "sed 's/a/b/e' a.txt",
  "sed 'b#;a\\\ne make' a.txt",
  `awk '{print > "out"}' a.txt`,
  `awk '{print | "sh"}' a.txt`,
  `awk 'BEGIN{system("make")}'`,
  "find . -fprint out",
  "find . -exec make {} +",
  `[ "$(echo -v)" 'a[$(make)]' ]`,
  "test $(cat a.txt)",
  "xargs rm < a.txt",
  "printf -v PATH x",
  "./ls",
  "arch -x86_64 make",
  "arch -arch arm64 ls",
  "ARCHPREFERENCE=ls:/tool:arm64 arch ls",
  "DEVELOPER_DIR=tools git status",
  "env PERL5OPT=-Mtool shasum a.txt",
  "env -C src ls",
  "git log --output=out",
  "git diff --ext-diff",
  "git grep -O x",
  "git grep -1Omake x",
  "git log --format='%h %G?'",
  "git show --pretty=%+GS",
  "git for-each-ref --format '%(signature)'",
  "git branch --sort=signature:grade",
  "git -c core.pager=x log",
  "git branch new",
  "git branch -D old",
  "git tag v1",
  "git config user.name x",
  "git config user.name x --get",
  "git stash",
  "git reflog expire --all",
  "git remote add origin x",
  "git commit -m x",
  "git clean -n",
])("an argument that may write makes the scope unknown: %s", (command) => {
  expect(createScopeFixture().describeScope(command)).toBe("unknown");
});

test.each([
  ["GIT_TRACE_SETUP", "git status"],
  ["GIT_TRACE_REFS", "git log"],
  ["GIT_REDIRECT_STDOUT", "git diff"],
  ["GAWK_PERSIST_FILE", "awk 1 a.txt"],
])("an inherited variable that names an output file makes the scope unknown: %s", (variable, command) => {
  expect(createScopeFixture().deriveScope(command, { environment: { [variable]: "/out" } })).toMatchObject({
    kind: "unknown",
    reason: { kind: "environment", variable },
  });
});

test.each([
  ["rm a.txt; rm -rf src", "-a.txt -src/**"],
  ["base64 -d a.txt out", "+out"],
  ["mkdir -p x/y/z", "+x/y/z"],
  ["mkdir -p x/../y", "+y +x?"],
  ["cp a.txt b.txt", "+b.txt"],
  ["cp a.txt b.txt docs", "+docs/a.txt +docs/b.txt"],
  ["cp -r src copy", "+copy/**"],
  ["cp -r docs/. empty", "+empty/a.txt/** +empty?"],
  ["mv a.txt docs", "+docs/a.txt<a.txt -a.txt"],
  ["mkdir new; mv a.txt new", "+new +new/a.txt?<a.txt +new?<a.txt -a.txt"],
  ["mv -T src empty", "+empty/**<src -src/**"],
  ["mv src/a.txt moved.txt; rmdir src", "+moved.txt<src/a.txt -src/a.txt -src"],
  ["chmod u+w docs; rm docs/a.txt; chmod -w docs", "+docs -docs/a.txt"],
  ["echo x | tee -a a.txt /dev/stderr", "+a.txt"],
  ["sort -o a.txt a.txt", "+a.txt"],
  ["sort -o a.txt b.txt; uniq a.txt out", "+a.txt +out"],
  ["dd if=a.txt of=~/a.txt", "+../home/a.txt"],
  ["sed -i.bak s/a/b/ a.txt", "+a.txt.bak +a.txt"],
  ["sed -n 's/a/b/w out' a.txt", "+out"],
  ["find src -name x -delete", "-src/**?"],
])("operands are declared: %s", (command, expected) => {
  expect(createScopeFixture().describeScope(command)).toBe(`paths ${expected}`);
});

test.each([
  ["sed -i '' s/a/b/ a.txt", "+a.txt"],
  ["sed -i '' -e 1d a.txt", "+a.txt"],
  ["sed -i '' 'w out' a.txt", "+a.txt +out"],
  ["sed -i .bak s/a/b/ a.txt", "+a.txt +a.txt.bak"],
  ["sed -i -e s/a/b/ a.txt", "+a.txt +a.txt-e?"],
  ["touch a.txt -r b.txt", "+a.txt +-r? +b.txt?"],
  ["cp -R docs/ empty", "+empty/a.txt/**? +empty/docs/** +empty?"],
])("the scope covers GNU's and BSD's reading: %s", (command, expected) => {
  expect(createScopeFixture().describeScope(command)).toBe(`paths ${expected}`);
});

test.each([
  ["echo x > filelink", "paths +src/b.txt"],
  ["cp a.txt dangling", "paths +docs/new.txt"],
  ["sed -i s/a/b/ filelink", "paths +filelink"],
  ["sort -o filelink filelink", "paths +src/b.txt +filelink?"],
  ["cp --preserve=links docs/hardlink filelink", "paths +src/b.txt/** +filelink/**"],
  ["rm -r dirlink", "paths -dirlink/**"],
  ["rm -r dirlink/", "paths -src/deep/** -dirlink/**?"],
  ["rm dirlink/../a.txt", "paths -src/a.txt"],
  ["cd dirlink && cd .. && rm a.txt", "paths -a.txt"],
  ["ln -sf x dirlink", "paths +src/deep/x"],
  ["ln -sfn x dirlink", "paths +dirlink"],
  ["echo x > docs/hardlink", "unknown +docs/hardlink"],
  ["chmod -R 700 docs", "unknown +docs/**"],
  ["chmod -R 700 dirlink", "unknown +src/deep/**"],
  ["cp -rT src docs", "unknown +docs/**"],
  ["ln -s ~ new && rm new/a.txt", "unknown +new -new/a.txt"],
  ["rm new/a.txt | ln -s ~ new", "unknown -new/a.txt +new"],
])("links are resolved as the program does: %s", { tags: ["posix"] }, (command, expected) => {
  expect(createScopeFixture(LINK_ENTRIES).describeScope(command)).toBe(expected);
});

test.each([
  ["make && rm -rf src", "-src/**"],
  ["rm --unlisted -r src", "-src/**"],
  ["sudo -u root rm -r src", "-src/**"],
  ["bash -ec 'cd src && rm *.txt'", "-src/a.txt -src/b.txt"],
  ["npx -y rimraf src", "-src/**"],
  ["perl -pi -e s/a/b/ a.txt", "+a.txt"],
  ["find src -name x -exec rm {} +", "-src/**?"],
  ["find src -exec echo ';x' -delete -exec echo ';'", "-src/**?"],
  ["find src -exec echo {} +x -delete -exec echo ';'", "-src/**?"],
  ["find src | xargs sed -i s/a/b/", "+src/**?"],
  ['find src | while read f; do rm "$f"; done', "-src/**?"],
  ["shopt -s dotglob; rm -rf src/*", "-src/**?"],
  ["rsync -a --delete --exclude x src/ ../sibling", "-../sibling/**?"],
  ["rsync -a src ../sibling", "+../sibling/src/**?"],
  ["git clean -fdx", "-./**?"],
  ["git -C src clean -f -e x 'deep/*.o'", "-src/deep/**?"],
  ["git stash --all", "-./**?"],
  ["git worktree remove --force ../sibling", "-../sibling/**"],
  ["git reset --hard; git -C ../sibling/src reset --hard", "+../sibling/**?"],
])("an unknown command still declares what it destroys: %s", (command, expected) => {
  const { describeScope } = createScopeFixture(["project/.git/", "sibling/.git/"]);
  expect(describeScope(command)).toBe(`unknown ${expected}`);
});

test("an unknown scope lists its programs without wrappers, and the existing paths that they mention", () => {
  const { deriveScope, workingDirectory } = createScopeFixture();
  expect(
    deriveScope("ls b.txt; time env CI=1 timeout 9 npx prettier --write a.txt missing $(ls) | tail"),
  ).toMatchObject({
    programs: [["prettier", "--write", "a.txt", "missing"]],
    mentionedPaths: [join(workingDirectory, "a.txt")],
  });
});

test.each(["sleep 9 &", "nohup sleep 9", "setsid sleep 9"])("a background job is unknown: %s", (command) => {
  expect(createScopeFixture().deriveScope(command)).toMatchObject({
    kind: "unknown",
    reason: { kind: "background-job" },
  });
});
