// Option lists use the notation of `getArities`. An option is listed only if it neither writes a file that the
// entry does not declare nor runs a program, in GNU's and in BSD's version.
import type { Access } from "../declare-path.ts";
import { splitList } from "./invocation.ts";

/** Programs and builtins that write no file, whatever their arguments. Only `diff -l` runs a program: `pr`. */
export const READ_ONLY_PROGRAMS = new Set(
  splitList(`: true false echo pwd type sleep yes seq expr date cal
    ls stat du df basename dirname realpath readlink which
    cat head tail wc nl tac rev cut paste join comm tr fold fmt expand unexpand column od hexdump
    grep egrep fgrep diff cmp jq cksum md5 md5sum shasum sha1sum sha256sum sha512sum
    id whoami groups uname nproc printenv uptime free ps pgrep tty locale sw_vers`),
);

export interface ProgramSpec {
  options: string;
  /** What the program does to its operands. It only reads them if this is absent. */
  operation?: Access["operation"];
  /** The number of leading operands that are not written. */
  inputCount?: number;
  recursiveOptions?: string;
  /** The operands are written recursively whatever the options. */
  isRecursive?: boolean;
  /** Options whose value is an output file. */
  outputOptions?: string;
  /** The operands are written only if one of these options is present. */
  writeOptions?: string;
  /** The entry only tells what the program destroys. It may write more, so the scope is `unknown`. */
  isPartial?: boolean;
}

const GZIP: ProgramSpec = { options: "-S=", operation: "delete", isPartial: true };
const CHOWN: ProgramSpec = { options: "", operation: "chmod", inputCount: 1, recursiveOptions: "-R", isPartial: true };
const REMOVE_TREE: ProgramSpec = { options: "", operation: "delete", isRecursive: true, isPartial: true };

export const PROGRAM_SPECS = new Map<string, ProgramSpec>(
  Object.entries({
    rm: {
      options: "-r -R -f -d -v -i -I --recursive --force --dir --verbose --one-file-system --preserve-root",
      operation: "delete",
      recursiveOptions: "-r -R --recursive",
    },
    rmdir: { options: "-v --verbose --ignore-fail-on-non-empty", operation: "delete" },
    unlink: { options: "", operation: "delete" },
    mkdir: { options: "-p -v -m= --parents --verbose --mode=", operation: "replace" },
    touch: { options: "-a -c -m -d= -r= -t= --no-create --date= --reference=", operation: "open" },
    tee: { options: "-a -i --append --ignore-interrupts", operation: "open" },
    truncate: { options: "-c -s= -r= --no-create --size= --reference=", operation: "open" },
    chmod: {
      options: "-R -f -v -c --recursive --verbose --changes --quiet --silent",
      operation: "chmod",
      inputCount: 1,
      recursiveOptions: "-R --recursive",
    },
    sort: {
      options: `-b -c -C -d -f -g -h -i -M -m -n -R -r -s -u -V -z -k= -t= -o= --output= --key= --field-separator=
        --reverse --unique --numeric-sort --human-numeric-sort --version-sort --ignore-case --stable`,
      outputOptions: "-o --output",
    },
    uniq: {
      options: "-c -d -u -i -f= -s= --count --repeated --unique --ignore-case",
      operation: "open",
      inputCount: 1,
    },
    // `xxd` has single-dash long options, so only those without a value are listed.
    xxd: { options: "-p -r -i -b -u", operation: "open", inputCount: 1 },
    // The `base64` of the FreeBSD ports writes to a second operand.
    base64: { options: "-d -D -w= --decode --wrap=", operation: "open", inputCount: 1 },
    strings: { options: "-a -n=" },
    file: { options: "-b -i -I -L -h --brief --mime --mime-type --mime-encoding" },
    hostname: { options: "-s -f" },
    tree: { options: "-a -d -f -i -h -s -p -C -F -n -L= -I= -P= --dirsfirst --noreport --gitignore --prune" },
    rg: {
      options: `-a -b -c -F -H -h -I -i -L -l -N -n -o -P -p -q -S -s -U -u -v -w -x -0 -.
        -A= -B= -C= -E= -M= -T= -d= -e= -f= -g= -j= -m= -r= -t=
        --after-context= --before-context= --context= --color= --glob= --iglob= --max-columns= --max-count=
        --max-depth= --max-filesize= --regexp= --replace= --sort= --sortr= --type= --type-not= --type-add=
        --case-sensitive --column --count --count-matches --files --files-with-matches --files-without-match
        --fixed-strings --follow --heading --hidden --ignore-case --invert-match --json --line-number --multiline
        --multiline-dotall --no-filename --no-heading --no-ignore --no-ignore-vcs --no-line-number --no-messages --null
        --only-matching --pcre2 --quiet --smart-case --stats --text --trim --type-list --version --vimgrep
        --with-filename --word-regexp`,
    },
    fd: {
      options: `-H -I -L -F -a -g -i -p -s -u -0 -d= -e= -t= -E= --absolute-path --full-path --glob --hidden
        --no-ignore --color= --exclude= --extension= --max-depth= --max-results= --type=`,
    },

    rimraf: REMOVE_TREE,
    trash: REMOVE_TREE,
    shred: { options: "-n= -s= --iterations= --size=", operation: "open", isPartial: true },
    chown: CHOWN,
    chgrp: CHOWN,
    gzip: GZIP,
    gunzip: GZIP,
    bzip2: GZIP,
    xz: GZIP,
    perl: { options: "-e= -E= -i? -I= -M? -m? -F?", operation: "replace", writeOptions: "-i", isPartial: true },
    curl: { options: "-o= --output= -H= -d= -X= -u= -A= -w=", outputOptions: "-o --output", isPartial: true },
    wget: { options: "-O= --output-document=", outputOptions: "-O --output-document", isPartial: true },
  } satisfies Record<string, ProgramSpec>),
);

export const COPY_OPTIONS = {
  cp: `-r -R -a -p -f -i -n -u -v -L -P -H -T -t= --recursive --archive --force --no-clobber --verbose --dereference
    --no-dereference --no-target-directory --target-directory= --preserve? --update?`,
  mv: "-f -i -n -u -v -T -t= --force --no-clobber --verbose --no-target-directory --target-directory= --update?",
  ln: `-s -f -n -h -r -v -T -t= --symbolic --force --no-dereference --relative --verbose --no-target-directory
    --target-directory=`,
};

/** The options of `rsync` that take a separate value, which would otherwise be read as an operand. */
export const RSYNC_OPTIONS = `-e= -f= --rsh= --filter= --exclude= --include= --exclude-from= --include-from=
  --files-from= --chmod= --link-dest= --backup-dir=`;

export const GNU_SED_OPTIONS = `-n -E -r -s -u -z -e= -i? --quiet --silent --regexp-extended --separate --unbuffered
  --null-data --expression= --in-place?`;
export const BSD_SED_OPTIONS = "-n -E -r -u -e= -i=";
export const AWK_OPTIONS = "-F= -v=";
export const XARGS_OPTIONS = "-0 -r -t -x -I= -L= -n= -P= -d= --null --no-run-if-empty --max-args= --max-procs=";

/** The primaries and operators of `find` that only select or print, by their number of arguments. */
export const FIND_ARITIES = new Map([
  ...splitList(`( ) ! , -a -and -o -or -not -true -false -print -print0 -ls -prune -quit -empty -depth -xdev -mount
    -readable -writable -executable -nouser -nogroup`).map((name) => [name, 0] as const),
  ...splitList(`-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type -xtype
    -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -samefile -newer -newermt -mtime -mmin -atime
    -amin -ctime -cmin -printf`).map((name) => [name, 1] as const),
]);

export interface WrapperSpec {
  options: string;
  /** The number of operands before the wrapped command. */
  operandCount?: number;
  /** It accepts `NAME=value` before the wrapped command. */
  acceptsAssignments?: boolean;
  /** `opaque`: it may write files itself, or run another program under the name. `background`: it detaches. */
  effect?: "opaque" | "background";
}

const PACKAGE_RUNNER: WrapperSpec = { options: "-p= --package= --with= --from=", effect: "opaque" };

/** Programs that run their operands as a command, by their name and subcommand. */
export const WRAPPER_SPECS = new Map<string, WrapperSpec>(
  Object.entries({
    env: { options: "", acceptsAssignments: true },
    command: { options: "" },
    exec: { options: "" },
    time: { options: "-p" },
    // On macOS, `arch -x86_64 make` runs `make`.
    arch: { options: "" },
    nice: { options: "-n=" },
    stdbuf: { options: "-i= -o= -e=" },
    timeout: { options: "-s= -k= --signal= --kill-after= --foreground --preserve-status", operandCount: 1 },
    nohup: { options: "", effect: "background" },
    setsid: { options: "", effect: "background" },
    sudo: { options: "-u= -g= -p= --user=", acceptsAssignments: true, effect: "opaque" },
    doas: { options: "-u=", effect: "opaque" },
    npx: PACKAGE_RUNNER,
    bunx: PACKAGE_RUNNER,
    uvx: PACKAGE_RUNNER,
    "npm exec": PACKAGE_RUNNER,
    "pnpm exec": PACKAGE_RUNNER,
    "pnpm dlx": PACKAGE_RUNNER,
    "yarn dlx": PACKAGE_RUNNER,
    "uv run": PACKAGE_RUNNER,
    "poetry run": PACKAGE_RUNNER,
    "bundle exec": PACKAGE_RUNNER,
  } satisfies Record<string, WrapperSpec>),
);

export const SHELLS = new Set(["bash", "sh", "dash", "zsh"]);
