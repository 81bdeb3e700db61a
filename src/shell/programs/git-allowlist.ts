import { splitList } from "./invocation.ts";

export const GIT_GLOBAL_OPTIONS = "-C= -c= -P --no-pager --no-optional-locks --literal-pathspecs --version";

/** Variables that make a query write a file or run a program. */
export const GIT_UNSAFE_VARIABLES = splitList(`GIT_EXTERNAL_DIFF GIT_REDIRECT_STDOUT GIT_REDIRECT_STDERR GIT_TRACE
  GIT_TRACE2 GIT_TRACE2_EVENT GIT_TRACE2_PERF GIT_TRACE_FSMONITOR GIT_TRACE_PACK_ACCESS GIT_TRACE_PACKET
  GIT_TRACE_PERFORMANCE GIT_TRACE_REFS GIT_TRACE_SETUP GIT_TRACE_SHALLOW GIT_TRACE_WORKING_TREE_ENCODING`);

/** Subcommands that only read, with any short option but `-O` and any option of `GIT_QUERY_OPTIONS`. */
export const GIT_QUERIES = new Set([
  ...splitList(`status diff diff-files diff-index diff-tree log shortlog show blame grep describe rev-parse rev-list
    ls-files ls-tree cat-file merge-base name-rev show-ref for-each-ref check-ignore check-attr count-objects cherry
    version`),
  ...["stash list", "stash show", "worktree list", "reflog show", "remote get-url", "config get", "config list"],
]);

/** Long options of the queries, without a `no-` prefix. Absent on purpose: `--output`, `--ext-diff`, `--help`. */
export const GIT_QUERY_OPTIONS = new Set(
  splitList(`abbrev abbrev-commit abbrev-ref absolute-git-dir after all all-match always ancestry-path author before
    binary branch branches cached check cherry-pick color color-moved color-words committer compact-summary contains
    count date date-order decorate deleted diff-filter directory dirstat email error-unmatch exact-match exclude
    exclude-standard exit-code extended-regexp files-with-matches find-copies find-renames first-parent fixed-strings
    follow format full-history full-index full-name function-context git-common-dir git-dir git-path graph grep heads
    histogram ignore-all-space ignore-blank-lines ignore-case ignore-space-at-eol ignore-space-change ignored
    invert-grep is-ancestor is-bare-repository is-inside-work-tree left-right line-number line-porcelain long match
    max-count merge-base merged merges minimal modified name-only name-status not numbered numstat oneline others
    parents patch patience points-at porcelain pretty quiet raw regexp-ignore-case relative remotes renames reverse
    short shortstat show-cdup show-origin show-prefix show-toplevel since skip sort stage staged stat summary
    symbolic-full-name tags topo-order unified unmerged until untracked untracked-files verbose verify word-diff`),
);
export const GIT_NEGATED_QUERY_OPTIONS = new Set(["--no-ext-diff", "--no-textconv", "--no-index", "--no-prefix"]);

const REF_LIST_OPTIONS = "--list --contains --no-contains --merged --no-merged --points-at";

/** Subcommands that only read if they have no operand, or one of `listOptions`. */
export const GIT_LISTINGS = new Map([
  [
    "branch",
    {
      options: `-a -r -v --all --remotes --verbose --show-current --no-color --color? --sort= --format= ${REF_LIST_OPTIONS}`,
      listOptions: REF_LIST_OPTIONS,
    },
  ],
  ["tag", { options: `-l -n? --sort= --format= ${REF_LIST_OPTIONS}`, listOptions: `-l ${REF_LIST_OPTIONS}` }],
  ["remote", { options: "-v --verbose", listOptions: "" }],
  ["reflog", { options: "-n= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9 --all --oneline --date=", listOptions: "" }],
  [
    "config",
    {
      options: "-l --list --get --get-all --get-regexp --global --local --system --show-origin",
      listOptions: "-l --list --get --get-all --get-regexp",
    },
  ],
]);

/** Subcommands that may overwrite or delete files of the worktree. */
export const GIT_WORKTREE_WRITERS = new Set(
  splitList("checkout switch restore reset stash rm mv merge rebase pull cherry-pick revert apply am"),
);
