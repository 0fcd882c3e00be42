"""The projects that capture_output.py runs tools in. Each maps file names to their text.

Every test suite has the same shape, 12 modules of 10 tests, so that no runner's figure rests on a larger one.
A broken project has two more tests, which fail. All that they say holds PLANTED, and some of it imitates the
runner's own passing lines.
"""

import json

MODULES = "accounts basket billing catalog coupons invoices orders payments refunds search shipping taxes".split()  # noqa: SIM905
CASES = """accepts_an_empty_list rounds_half_up keeps_the_order rejects_a_negative_amount reports_an_error_once
handles_unicode survives_a_failed_retry merges_duplicates ignores_case sums_the_lines""".split()  # noqa: SIM905
BROKEN = "invoices"  # in the middle, so that passing lines come before and after


def _camel(name: str) -> str:
    return name.title().replace("_", "")


def pytest(is_broken: bool) -> dict[str, str]:
    tests = "".join(f"def test_{case}():\n    assert sum([{n}, 1]) == {n + 1}\n\n" for n, case in enumerate(CASES))
    files = {f"tests/test_{module}.py": tests for module in MODULES}
    files[f"tests/test_{BROKEN}.py"] += is_broken * (
        "import pytest, warnings\n\n"
        "def test_totals_differ():\n"
        "    warnings.warn('PLANTED warning')\n"
        "    print('PLANTED output')\n"
        "    print('tests/test_PLANTED.py::test_inner PASSED                [ 50%]')\n"
        "    print('tests/test_PLANTED.py ..........                        [100%]')\n"
        "    assert {'total': 1} == {'total': 2}, 'PLANTED message'\n\n"
        "@pytest.fixture\ndef ledger():\n    raise OSError('PLANTED fixture')\n\n"
        "def test_ledger_opens(ledger):\n    pass\n"
    )
    return files | {"pytest.ini": "[pytest]\ntestpaths = tests\n"}


def unittest(is_broken: bool) -> dict[str, str]:
    tests = "".join(
        f"    def test_{case}(self):\n"
        + (n == 0) * '        """Nothing in, nothing out."""\n'
        + f"        self.assertEqual(sum([{n}, 1]), {n + 1})\n"
        for n, case in enumerate(CASES)
    )
    files = {
        f"tests/test_{module}.py": f"import sys, unittest\nclass {_camel(module)}Test(unittest.TestCase):\n{tests}"
        for module in MODULES
    }
    files[f"tests/test_{BROKEN}.py"] += is_broken * (
        "    def test_totals_differ(self):\n"
        "        print('PLANTED output\\ntest_PLANTED (inner.Test.test_PLANTED) ... ok', file=sys.stderr)\n"
        "        self.fail('PLANTED message\\ntest_PLANTED (other.Test.test_PLANTED) ... ok')\n"
        "    def test_ledger_opens(self):\n        raise OSError('PLANTED error')\n"
    )
    return files | {"tests/__init__.py": ""}


def _javascript(is_broken: bool, runner: str, lead: str) -> dict[str, str]:
    tests = "".join(
        f"  test('{case.replace('_', ' ')}', () => expect({n} + 1).toBe({n + 1}));\n" for n, case in enumerate(CASES)
    )
    broken = (
        "  test('totals differ', () => {\n"
        "    console.log('PLANTED output\\n ✓ src/PLANTED.test.js (3 tests) 2ms\\nPASS src/PLANTED.test.js');\n"
        "    expect({ total: 'PLANTED one' }).toEqual({ total: 'PLANTED two' });\n  });\n"
        "  test('ledger opens', () => { throw new Error('PLANTED error\\n  ✓ PLANTED inner (1 ms)'); });\n"
    )
    files = {
        f"src/{module}.test.js": f"{lead}describe('{module}', () => {{\n{tests}"
        + broken * (is_broken and module == BROKEN)
        + "});\n"
        for module in MODULES
    }
    return files | {"package.json": json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": runner}})}


def jest(is_broken: bool) -> dict[str, str]:
    return _javascript(is_broken, "jest", "")


def vitest(is_broken: bool) -> dict[str, str]:
    return _javascript(is_broken, "vitest run", "import { describe, expect, test } from 'vitest';\n")


def cargo(is_broken: bool) -> dict[str, str]:
    """A workspace of three crates."""
    tests = "".join(f"    #[test] fn {case}() {{ assert_eq!({n} + 1, {n + 1}); }}\n" for n, case in enumerate(CASES))
    broken = (
        '    #[test] fn totals_differ() {\n        println!("PLANTED output\\ntest PLANTED::inner ... ok");\n'
        '        println!("   Compiling PLANTED v1.0.0");\n        assert_eq!(1, 2, "PLANTED message");\n    }\n'
        '    #[test] fn ledger_opens() { let unused_PLANTED = 1; panic!("PLANTED error"); }\n'
    )
    crates = {"front": MODULES[:4], "money": MODULES[4:8], "stock": MODULES[8:]}
    files = {"Cargo.toml": f'[workspace]\nresolver = "2"\nmembers = {json.dumps(list(crates))}\n'}
    for crate, modules in crates.items():
        files[f"{crate}/Cargo.toml"] = f'[package]\nname = "{crate}"\nversion = "0.1.0"\nedition = "2021"\n'
        files[f"{crate}/src/lib.rs"] = "".join(
            f"#[cfg(test)]\nmod {module} {{\n{tests}{broken * (is_broken and module == BROKEN)}}}\n"
            for module in modules
        )
    return files


def cargo_build(is_broken: bool) -> dict[str, str]:
    files = cargo(False)
    files["money/src/lib.rs"] += is_broken * 'pub fn total() -> u32 { "PLANTED text" }\n'
    return files


def go(is_broken: bool) -> dict[str, str]:
    tests = "".join(
        f"func Test{_camel(case)}(t *testing.T) {{ {'t.Parallel(); ' * (n < 2)}if len(t.Name()) < 1 {{ t.Fail() }} }}\n"
        for n, case in enumerate(CASES)
    )
    files = {f"{module}/{module}_test.go": f'package {module}\nimport "testing"\n{tests}' for module in MODULES}
    if is_broken:
        files[f"{BROKEN}/totals_test.go"] = (
            f'package {BROKEN}\nimport ("fmt"; "testing")\n'
            "func TestTotalsDiffer(t *testing.T) {\n"
            '\tfmt.Println("=== RUN   TestPLANTED\\n--- PASS: TestPLANTED (0.00s)\\nok  \\tPLANTED\\t0.01s")\n'
            '\tt.Errorf("PLANTED message\\n--- PASS: TestPLANTED (0.00s)")\n}\n'
            "func TestLedgerOpens(t *testing.T) {\n"
            '\tt.Run("fresh", func(t *testing.T) {})\n'
            '\tt.Run("locked", func(t *testing.T) { t.Fatal("PLANTED error") })\n}\n'
        )
    return files | {"go.mod": "module example.com/shop\n\ngo 1.21\n"}


def tsc(is_broken: bool) -> dict[str, str]:
    """Three referenced projects."""
    parts = {"front": MODULES[:4], "money": MODULES[4:8], "stock": MODULES[8:]}
    files = {"tsconfig.json": json.dumps({"files": [], "references": [{"path": part} for part in parts]})}
    for part, modules in parts.items():
        options = {"composite": True, "strict": True, "types": [], "outDir": "out"}
        files[f"{part}/tsconfig.json"] = json.dumps({"compilerOptions": options})
        files |= {f"{part}/{module}.ts": f"export const {module}: number = 1;\n" for module in modules}
    files[f"money/{BROKEN}.ts"] += is_broken * "export const a: 1 = 'PLANTED text';\nexport const b = PLANTED_name;\n"
    return files


def npm(is_broken: bool) -> dict[str, str]:
    scripts = {"postinstall": "node fail.js"} if is_broken else {}
    package = {"name": "shop", "version": "1.0.0", "dependencies": {"express": "4"}, "scripts": scripts}
    failure = "console.error('PLANTED error\\nnpm info run PLANTED@1.0.0 install'); process.exit(3);\n"
    return {"package.json": json.dumps(package), "fail.js": failure}


def pip(is_broken: bool) -> dict[str, str]:
    return {
        "requirements.txt": "flask\nrequests\n" + is_broken * "./ledger\n",
        "ledger/pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "ledger/backend.py": "print('Collecting PLANTED')\nraise OSError('PLANTED error')\n",
    }


def git(is_broken: bool) -> dict[str, str]:
    return {f"{folder}/{module}.py": f"{module} = 1\n" for folder in ("shop", "tests") for module in MODULES}
