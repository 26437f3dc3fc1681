"""What programs print when they fail or pass, as RE2 patterns, nearly all within one line.

The first that matches is the evidence, and two failures with the same evidence are the same error. So in
each table a line that names the failure comes before one that only counts failures.
"""

from typing import NamedTuple


class Sign(NamedTuple):
    """A pattern in a program's output that shows how the run went."""

    name: str
    pattern: str
    needs: str = ""
    """A word that the command must hold for the sign to count."""


# The start of a line, past a task runner's label such as `[lint]`, `web:test:`, `web test:` or `api-1 |`.
_LINE = r"^(?:\[[^\]\n]*\] |[\w@/-]+:[\w:-]+: |[\w@/.-]+ (?:test|build|lint): |[\w-]+ +\| )?[ \t]*"
# The start of a line up to any point that is not inside a string or comment of quoted source code.
_UNQUOTED = r"""^(?:[^"'`#\n]|n't )*"""
_SOME = r"[1-9]\d*"
_PATH = r"[^\s:]+\.\w+"

CRITICAL = (
    Sign("out of memory", _LINE + r"(?:E +)?[\w.]*MemoryError(?::|$)"),
    Sign("out of memory", r"\bjava\.lang\.OutOfMemoryError(?::|$)"),
    Sign("out of memory", _UNQUOTED + r"(?i:\bout of memory\b|\bcannot allocate memory\b)"),
    Sign("out of memory", r"^memory allocation of \d+ bytes failed|what\(\): +std::bad_alloc"),
    Sign("OOM kill", _UNQUOTED + r"\bOOMKilled\b"),
    Sign("OOM kill", r"^(?:.*: line \d+: +\d+ )?Killed(?:$|  |: 9)|\bsignal: 9, SIGKILL"),
)

# Tests, compilers and linters. These count whatever the exit code.
FAILED_CHECKS = (
    Sign("pytest", _LINE + r"(?:FAILED|ERROR) \S+\.py(?:::\S|$| - )"),
    Sign("pytest", r"^\S+\.py::\S+ (?:FAILED|ERROR)\b"),
    Sign("pytest", r"^ERROR: (?:file or directory )?not found: ", needs="pytest"),
    Sign("pytest", r"^\S+: error: unrecognized arguments: ", needs="pytest"),
    Sign("unittest", _LINE + r"(?:FAIL|ERROR): \w+ \([\w.]+\)"),
    Sign("go test", _LINE + r"--- FAIL: \S"),
    Sign("cargo test", _LINE + r"test \S.* \.\.\. FAILED$"),
    Sign("GoogleTest", r"^\[  FAILED  \] \w+[./]\S"),
    Sign("CTest", r"^\s+\d+ - \S+ \((?:Failed|SEGFAULT|Timeout|Subprocess aborted)\)"),
    Sign("CMake", r"^CMake Error\b"),
    Sign("jest or vitest", _LINE + r"FAIL +\S+\.[cm]?[jt]sx?\b"),
    Sign("TAP", _LINE + r"not ok \d+ [^#\n]*$"),
    Sign("Maven", r"^\[ERROR\] .*(?:<<< (?:FAILURE|ERROR)!|\.\w+:\[\d+,\d+\])"),
    Sign("Gradle", r"^\S+ > .* FAILED$|^e: \S+\.kts?\b"),
    Sign("rustc", _LINE + r"error\[E\d+\]: "),
    Sign("rustc", r"^error: .*\n +--> \S"),
    Sign("tsc", r"(?:^|: | - )error TS\d+: "),
    Sign("compiler or type checker", _LINE + _PATH + r"(?::\d+){1,2}(?::| -) (?:fatal )?error:"),
    Sign("compiler", _LINE + _PATH + r"\(\d+,\d+\): error \w+"),
    Sign("linker", r": undefined reference to |^collect2: error: "),
    Sign("Go compiler or linter", _LINE + r"(?:vet: )?[^\s:]+\.go:\d+:\d+: \S"),
    Sign("Python linter", _LINE + r"[^\s:]+\.pyi?:\d+:\d+: [A-Z]+\d+\b"),
    Sign("eslint", r"^ +\d+:\d+ +error  +\S"),
    Sign("shellcheck", r"\^-*\^? SC\d+ \((?:error|warning)\)"),
    Sign("test summary", _LINE + rf"(?:=+ )?(?:\d+ \w+, )*{_SOME} failed(?:,| in | *=*$)"),
    Sign("test summary", _LINE + rf"(?:=+ )?(?:\d+ \w+, )*{_SOME} errors? in \d"),
    Sign("test summary", _LINE + rf"(?:Tests|Test Suites|Test Files):? +{_SOME} failed\b"),
    Sign("test summary", _LINE + rf"(?:{_SOME} fail(?:ing)?|[#ℹ] fail {_SOME})$"),
    Sign("test summary", rf"\b\d+ (?:examples?|tests?|assertions?|passed), {_SOME} (?:fail|exception)"),
    Sign("test summary", rf"\b\d+ assertions?, 0 failures, {_SOME} error|\btests?, with {_SOME} failure"),
    Sign("test summary", rf"^\d+% tests passed, {_SOME} tests? failed|^FAILED \| \d+ passed"),
    Sign("test summary", r"^(?:FAILURES!|ERRORS!|Result: FAIL)$|^Failed! +- Failed:|^\*+Test Failed\*"),
    Sign("pytest", r"^=+ (?:FAILURES|ERRORS) =+$|^FAIL Required test coverage"),
    Sign("pytest", r"^(?:\S+\.py )?[.sx]*[FE][.sxFE]* +\[ *\d+%\]$"),
    Sign("tox", r"^ +\S+: FAIL code \d"),
    Sign("test summary", rf"\b\d+ tests? completed, {_SOME} failed"),
    Sign("test summary", rf"Tests run: \d+, +Failures: (?:{_SOME}|0, Errors: {_SOME})"),
    Sign("unittest", _LINE + r"FAILED \((?:failures|errors|unexpected successes)="),
    Sign("go test", _LINE + r"FAIL(?:\t\S|$)"),
    Sign("cargo test", _LINE + r"test result: FAILED"),
    Sign("compiler", _LINE + r"(?:error: could not compile|(?:error: )?[Cc]ompilation failed)"),
    Sign("linter", _LINE + rf"Found {_SOME} errors?(?:\.| in | \(\d+ fixed, {_SOME} remaining)"),
    Sign("linter", _LINE + rf"(?:✖ \d+ problems? \({_SOME} error|{_SOME} issues:$)"),
    Sign("linter", rf"^{_SOME} errors?, \d+ warnings?, \d+ informations?"),
    Sign("formatter", rf"^{_SOME} files? would be reformatted|^\[warn\] Code style issues found"),
    Sign("build", r"^\[INFO\] BUILD FAILURE|^BUILD FAILED\b|^FAILURE: Build failed|^> Task \S+ FAILED"),
    Sign("build", r"^\[ERROR\] (?:Failed to execute goal|\[Help 1\] )|\bERR_PNPM_RECURSIVE_\w+_FAIL\b"),
    Sign("build", r"^(?:Failed to compile\.|error during build:|Build FAILED\.|\*\* \w+ FAILED \*\*)$"),
    Sign("build", r"\bELIFECYCLE\W+(?:Test|Command) failed"),
    Sign("build", r"^g?make(?:\[\d+\])?: \*\*\* "),
)

# A program that died. A script may print these and carry on, so an exit code of 0 overrules them.
CRASHES = (
    Sign("panic", _LINE + r"(?:panic: |fatal error: |thread '.*'.* panicked at )"),
    Sign("crash", _UNQUOTED + r"(?:Segmentation fault|\(core dumped\)|ERROR: \w+Sanitizer)"),
    Sign("exception", r'^Exception in thread "'),
    Sign("exception", r"^(?:E +|Uncaught )?(?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?: \[\w+\])?(?:: |$)"),
    Sign("exception", r"^(?:[a-z_]\w*\.)+(?:exceptions|errors)\.[A-Z]\w+: "),
    Sign("exception", r"^\S+:\d+:in .* \([\w:]+Error\)$|^PHP (?:Fatal|Parse) error: |^BEGIN failed--"),
    Sign("exception", r"^(?:Uncaught )?Error(?: \[\w+\])?: .*\n+ +at \S"),
    Sign("exception", r"^Traceback \(most recent call last\)"),
    # An indented one with no frames is an example in a docstring.
    Sign("exception", _LINE + r'Traceback \(most recent call last\):\n.*File "[^<]'),
    Sign("shell syntax", r"^\S+: (?:-c: |eval: )?line \d+: syntax error"),
    Sign("missing command", r": command not found|^\S*sh: (?:\d+: )?\S+: not found$|^/usr/bin/env: "),
    Sign("missing module", r": No module named \S|^Error: Cannot find module "),
    Sign("refused connection", _UNQUOTED + r"(?:[Cc]onnection refused|\bECONNREFUSED\b)"),
    Sign("timeout", r"^Command timed out|terminated command after exceeding timeout"),
    Sign("timeout", r"^\[The command timed out after |</command> timed out and has been killed"),
    Sign("timeout", r"' was cancelled because it took more than \d"),
)

# Error messages of everyday tools. Agents provoke these on purpose among other commands, so they count
# only when they ended the command.
COMPLAINTS = (
    Sign("missing file", r"^\S+: .*No such file or directory$"),
    Sign("no permission", r"^\S*sh: .*: Permission denied$"),
    Sign("pip", r"^ERROR: No matching distribution found for "),
    Sign("patch", r"^error: patch failed: |: patch does not apply$|^Hunk #\d+ FAILED"),
    Sign("git", r"^fatal: |^CONFLICT \("),
    Sign("npm", r"^npm (?:ERR!|error) "),
    Sign("bad command", r"^sed: -e expression |^curl: \(\d+\) "),
    Sign("bad command", r"\A\s*error: |^[\w.-]+: error: (?:unrecognized|the following) arguments"),
)

# One program's report that another failed. It may have expected that, so this is weak evidence.
MENTIONS = (
    Sign("exit code", rf"(?i:\bexit(?:ed with)? (?:code|status)[ :=]+{_SOME}\b|\breturned non-zero)"),
)

PASSES = (
    Sign("test summary", _LINE + rf"(?:=+ )?(?:\d+ \w+, )*{_SOME} (?:tests? )?passed(?:[,.]| in | \(| *=*$)"),
    Sign("test summary", _LINE + rf"Tests:? +(?:\d+ \w+, )*{_SOME} passed\b"),
    Sign("test summary", _LINE + rf"(?:{_SOME} passing\b|{_SOME} pass$|[#ℹ] pass {_SOME}$)"),
    Sign("test summary", rf"\b{_SOME} (?:examples?|tests?|assertions?), (?:with )?0 failures"),
    Sign("test summary", rf"^ok \| {_SOME} passed|^\[  PASSED  \] {_SOME} test|tests? run: {_SOME} passed"),
    Sign("test summary", r"^(?:Result: PASS|Test passed\.)$"),
    Sign("pytest", r"^[sx]*\.[.sx]* +\[100%\]$"),
    Sign("test summary", rf"tests finished: {_SOME} passed|^100% tests passed|^Passed! +- Failed: +0,"),
    Sign("test summary", _LINE + r"(?i:all (?:\d+ )?tests passed)"),
    Sign("unittest", rf"^Ran {_SOME} tests? in \S+\s+OK\b"),
    Sign("go test", _LINE + r"ok +\t?\S+\s+(?:[\d.]+s|\(cached\))(?:$|\s+coverage)"),
    Sign("cargo test", _LINE + rf"test result: ok\. {_SOME} passed"),
    Sign("JUnit", rf"Tests run: {_SOME}, +Failures: 0, Errors: 0|^OK \({_SOME} tests?\b"),
    Sign("Gradle", r"^BUILD SUCCESSFUL\b", needs="test"),
)
