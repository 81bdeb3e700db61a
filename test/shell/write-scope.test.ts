import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { findInterference } from "../../src/shell/interference.ts";
import { toNativePath } from "../../src/shell/native-path.ts";
import { createScopeFixture } from "./scope-fixture.ts";

describe("syntax", () => {
  test.each([
    ["touch ../running; until [ -e ../release ]; do sleep 0.02; done", "+../running"],
    ["cd ../sibling && sed -i s/one/two/ *.txt", "+../sibling/a.txt +../sibling/b.txt"],
    ["rm -rf ~/Documents", "-../home/Documents/**"],
    ['echo broken > "$HOME/.zshrc"', "+../home/.zshrc"],
    ['for f in src/*.txt; do echo new > "$f"; done', "+src/a.txt +src/b.txt"],
    [`for f in docs/*; do mv "$f" "$\{f%.txt}.md"; done`, "+docs/a.md<docs/a.txt -docs/a.txt"],
    ["d=src; (cd $d; rm a.txt); rm {a,b}.txt", "-src/a.txt -a.txt -b.txt"],
    ["cd missing; rm a.txt", "-missing/a.txt -a.txt"],
    ["cd missing || exit 1; rm a.txt", "-missing/a.txt"],
    ["mkdir new && cd new && echo x > a.txt", "+new +new/a.txt"],
    ["cat > out <<E\n$(rm a.txt)\nE", "+out -a.txt"],
    ["cat > out <<'E'\n$(rm a.txt)\nE", "+out"],
    ["sed -i 1d docs/*; sed -i 2d docs/*", "+docs/a.txt"],
  ])("is followed: %s", (command, expected) => {
    expect(createScopeFixture().describeScope(command)).toBe(`paths ${expected}`);
  });

  test.each([
    ["eval 'rm a.txt'", "unlisted-program"],
    ["ls() { make; }; ls", "unsupported-syntax"],
    ["echo 'a", "parse-error"],
    ["rm $(cat a.txt)", "dynamic-word"],
    ["rm -r .*", "dynamic-word"],
    ['f=a; for i in 1 2; do rm "$f"; f=b; done', "dynamic-word"],
    ["for i in 1 2; do rm a.txt; cd src; done", "unsupported-syntax"],
    ["for i in 1; do cd src; break; cd ..; done; rm a.txt", "unsupported-syntax"],
    ["cd $(cat a.txt) && rm a.txt", "unresolved-path"],
    ["touch new.txt; rm *.txt", "interference"],
    ["while true; do rm *.txt; touch new.txt; done", "interference"],
    ["cp *.txt", "unlisted-argument"],
    ["x='a[$(rm a.txt)]'; echo $((x))", "unsupported-syntax"],
    [`: $\{f:=a.txt}; rm $f`, "unsupported-syntax"],
    ["echo x 3<a.txt >/dev/fd/3", "unsupported-syntax"],
    ["echo x > >(tee out)", "unsupported-syntax"],
    ["PATH=. ls", "environment"],
    ["IFS=.; ls", "environment"],
    ["set -f; ls", "unlisted-program"],
    ["rm a.txt\r\n", "unsupported-syntax"],
  ])("is unknown: %j", (command, reasonKind) => {
    expect(createScopeFixture().deriveScope(command).reason.kind).toBe(reasonKind);
  });

  test("an unset variable is empty, unless a sourced file may have set it", () => {
    const { describeScope } = createScopeFixture();
    expect(describeScope("source .env; rm -rf ./$DIRECTORY")).toBe("unknown");
    expect(describeScope("rm -rf ./$DIRECTORY", { environment: { DIRECTORY: "src" } })).toBe("paths -src/**");
    expect(describeScope("rm -rf src/$DIRECTORY")).toBe(process.platform === "win32" ? "unknown" : "paths -src/**");
  });

  test("a glob match that looks like an option is not taken for an operand", () => {
    expect(createScopeFixture(["project/-i"]).deriveScope("sed -n p *").kind).toBe("unknown");
  });
});

describe("context", () => {
  test.each([
    ["ls", { shellPath: "/bin/zsh" }, "unknown"],
    ["ls", { shellPath: "C:\\Windows\\System32\\bash.exe" }, "unknown"],
    ["ls", { shellPath: "C:\\Program Files\\Git\\bin\\bash.exe" }, "none"],
    ["ls", { environment: { BASH_ENV: "/init.sh" } }, "unknown"],
    ["ls", { environment: { "BASH_FUNC_ls%%": "() { make; }" } }, "unknown"],
    ["pwd", { environment: { "BASH_FUNC_ls%%": "() { make; }" } }, "none"],
    ["cd src", { environment: { CDPATH: "/elsewhere" } }, "unknown"],
    ["cd ./src", { environment: { CDPATH: "/elsewhere" } }, "none"],
    ["git diff", { environment: { GIT_EXTERNAL_DIFF: "tool" } }, "unknown"],
    ["ls", { commandPrefix: "shopt -s expand_aliases" }, "unknown"],
    ["rm a.txt", { commandPrefix: "set -euo pipefail; cd src" }, "paths -src/a.txt"],
  ])("%s with %j", (command, context, expected) => {
    expect(createScopeFixture().describeScope(command, context)).toBe(expected);
  });

  test("a program that the project may supply is unknown", { tags: ["posix"] }, () => {
    const { deriveScope, workingDirectory } = createScopeFixture();
    expect(deriveScope("ls", { environment: { PATH: ".:/usr/bin" } }).kind).toBe("unknown");
    expect(deriveScope("ls", { environment: { PATH: "/usr/bin:" } }).kind).toBe("none");
    const environment = { PATH: join(workingDirectory, "src") };
    expect(deriveScope("cp a.txt src/tree && tree", { environment }).kind).toBe("unknown");
  });

  test.each([
    ["/c/Users/a", "C:/Users/a"],
    ["/c", "C:/"],
    ["c:\\Users\\a", "C:/Users/a"],
    ["//server/share/a", "//server/share/a"],
    ["../a", "../a"],
    ["/tmp/a", undefined],
    ["C:a", undefined],
    ["a?b", undefined],
    ["a./b", undefined],
  ])("Git Bash's %s is %s", (shellPath, expected) => {
    expect(toNativePath(shellPath, true)).toBe(expected);
  });
});

describe("parallel calls", () => {
  test.each([
    ["rm *.txt", "touch new.txt", true],
    ["rm */a.txt", "mkdir new", true],
    ["cp a.txt new", "mkdir -p new/deep", true],
    ["rm new/a.txt", "ln -s src new", true],
    ["cd src; rm a.txt", "make; rm -r src", true],
    ["rm *.txt", "touch new.md", false],
    ["sed -i 1d *.txt", "echo x > a.txt", false],
    ["echo x > src/a.txt", "rm src/b.txt", false],
    ["ls *", "rm -r src", false],
  ])("%s and %s interfere: %s", (firstCommand, secondCommand, expected) => {
    const { deriveScope } = createScopeFixture();
    const scopes = [firstCommand, secondCommand].map((command) => deriveScope(command));
    expect(findInterference(scopes[0], scopes[1]) !== undefined).toBe(expected);
    expect(findInterference(scopes[1], scopes[0]) !== undefined).toBe(expected);
  });

  test("a scope that only has declared paths, as that of a write call, interferes with a glob", () => {
    const { deriveScope, workingDirectory } = createScopeFixture();
    const absolutePath = join(workingDirectory, "new", "b.txt");
    const writeScope = {
      kind: "paths",
      declaredPaths: [{ absolutePath, isRecursive: false, effect: "write", isExact: true }],
    };
    expect(findInterference(writeScope, deriveScope("rm */b.txt"))?.kind).toBe("interference");
    expect(findInterference(writeScope, deriveScope("rm *.txt"))).toBeUndefined();
  });
});

describe("limits", () => {
  test.each([
    ["a command of 1 MB", `echo ${"a ".repeat(500_000)}`, "length"],
    ["10,000 nested substitutions", `${"echo $(".repeat(10_000)}ls${")".repeat(10_000)}`, "substitutions"],
    ["200 nested subshells", `${"( ".repeat(200)}ls${" )".repeat(200)}`, "depth"],
    ["nested loops", `${"for i in 1 2 3 4 5 6 7 8 9; do ".repeat(20)}ls${"; done".repeat(20)}`, "steps"],
  ])("%s is unknown", (_name, command, limit) => {
    const { reason } = createScopeFixture().deriveScope(command);
    // On a busy machine, the timeout may come first.
    expect(reason).toEqual({ kind: "limit", limit: expect.toBeOneOf([limit, "time"]) });
  });

  test.each([
    ["braces", `touch ${"{a,b}".repeat(60)}`],
    ["a sequence", "touch {1..999999999}"],
    ["a doubled variable", `a=x; ${"a=$a$a; ".repeat(60)}touch $a`],
  ])("exponential growth of %s is unknown", (_name, command) => {
    expect(createScopeFixture().describeScope(command)).toBe("unknown");
  });

  test("a glob is expanded up to its limit, and past it declares its directory", { timeout: 600_000 }, () => {
    const listFiles = (directory, length) => Array.from({ length }, (_, index) => `project/${directory}/f${index}`);
    using _clock = vi.spyOn(performance, "now").mockReturnValue(0);
    const { deriveScope, describeScope } = createScopeFixture([...listFiles("bulk", 1000), ...listFiles("huge", 5001)]);
    const scope = deriveScope("sed -i s/lookup/find/ bulk/*");
    expect([scope.kind, scope.declaredPaths.length]).toEqual(["paths", 1000]);
    expect(describeScope("rm huge/*; rm a.txt")).toBe("unknown -huge/**? -a.txt");
    expect(describeScope("rm huge/{a,b,c,d}*")).toMatch(/^unknown (.* )?-huge\/\*\*\?$/);
    expect(describeScope("wc -l huge/*")).toBe("none");
  });

  test("a glob that outlasts the timeout declares its directory, and later operands are still declared", () => {
    const { describeScope } = createScopeFixture(Array.from({ length: 100 }, (_, index) => `project/cold/f${index}`));
    const scopes = [50, 150].map((readCountBeforeStall) => {
      let readCount = 0;
      using _clock = vi
        .spyOn(performance, "now")
        .mockImplementation(() => (++readCount > readCountBeforeStall ? 5000 : 0));
      return describeScope("rm cold/*; rm a.txt");
    });
    expect(scopes).toEqual(Array(2).fill("unknown -cold/**? -a.txt"));
  });
});
