"""What `make install`, the .deb and the wheel put in place, tried away from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pexpect
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BINARY, ROOT, SANITIZED
from manual import blocks

pytestmark = pytest.mark.skipif(SANITIZED, reason="only a plain build is installed")

BUILD = BINARY.parent
# It needs a format's plugin, a support module and a writer's plugin.
QUERY = 'FROM "t.parquet" | WHERE n > 1 | STATS s = SUM(n) | EVAL h = LEFT(SHA256("abc"), 4)'
PROGRAMS = {block.page: block.text for block in blocks("installed") if block.language == "c"}
EXAMPLES = [block for block in blocks("installed") if block.language != "c"]


def output(*command, cwd=None, **environment):
    clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=clean | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pkg_config(prefix, name):
    flags = output(
        "pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    return shlex.split(flags)


def check_programs(prefix, folder):
    command = prefix / "bin" / "esqlake"
    pq.write_table(pa.table({"n": [1, 2, 3]}), folder / "t.parquet")
    output(command, "-o", "out.parquet", QUERY, cwd=folder)
    assert pq.read_table(folder / "out.parquet").to_pylist() == [{"s": 5, "h": "ba78"}]
    assert "--http" in output(command, "serve", "--help")

    repl = pexpect.spawn(str(command), cwd=folder, env={"TERM": "xterm"}, timeout=30)
    repl.expect("esqlake> ")
    repl.sendline(QUERY + ";")
    repl.expect("ba78")
    repl.close()

    def plugins(folder):
        return sorted(path.name for path in folder.iterdir() if path.suffix in (".so", ".plugin"))

    assert plugins(prefix / "libexec/esqlake/plugins") == plugins(BUILD / "plugins")
    binaries = [*prefix.glob("bin/esqlake*"), *prefix.glob("lib*/**/esqlake/**/*.so")]
    assert str(BUILD) not in output("readelf", "--dynamic", *binaries)


def check_python(python, folder, **environment):
    code = f"import esqlake; esqlake.show({QUERY!r})"
    assert "ba78" in output(python, "-c", code, cwd=folder, **environment)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_programs(prefix, tmp_path):
    check_programs(prefix, tmp_path)


def test_command_finds_its_plugins_through_a_link(prefix, tmp_path):
    (tmp_path / "esqlake").symlink_to(prefix / "bin/esqlake")
    (tmp_path / "a.csv").write_text("a\n1\n")
    assert output(tmp_path / "esqlake", 'FROM "a.csv"', cwd=tmp_path) == "a\n1\n"


@pytest.mark.parametrize("block", EXAMPLES, ids=str)
def test_example_of_the_manual(block, prefix, tmp_path):
    def shell(script):
        path = f"{prefix}/bin:{os.environ['PATH']}"
        places = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
        return output("bash", "-ec", script, cwd=tmp_path, PATH=path, **places)

    shutil.copytree(ROOT / "examples/plugin", tmp_path / "examples/plugin")
    (tmp_path / "include").symlink_to(ROOT / "include")
    (tmp_path / "build").symlink_to(BUILD)
    if block.text.startswith("pip "):
        offline = ["--dry-run", "--no-build-isolation", "--no-index"]
        command = [sys.executable, "-m", *shlex.split(block.text, comments=True), *offline]
        said = output(*command, cwd=ROOT, ESQLAKE_BUILD=BUILD)
        assert "Would install esqlake-" in said
        assert all(f"satisfied: {extra}" in said for extra in re.findall(r"\[(\w+)]", block.text))
    elif block.language == "console":
        script = "".join(re.findall(r"^\$ (.*\n)", block.text, re.M))
        assert shell(script) == re.sub(r"^\$ .*\n", "", block.text, flags=re.M)
    else:
        (tmp_path / "example.c").write_text(PROGRAMS[block.page])
        for recipe in block.text.splitlines():
            shell(recipe.replace("cc ", "cc -Wall -Werror ", 1))
            assert "[libesqlake.so.0]" in shell("readelf --dynamic a.out")
            assert shell("./a.out; rm a.out") == "3 rows\n"


def test_each_c_example_is_compiled():
    compiling = [block.page for block in EXAMPLES if block.text.startswith("cc example.c")]
    assert compiling == [block.page for block in blocks("installed") if block.language == "c"]
    assert len(compiling) == len(PROGRAMS)


def test_library_exports_only_what_its_headers_declare(prefix):
    listing = output("nm", "--dynamic", "--defined-only", prefix / "lib/libesqlake.so")
    headers = "".join(path.read_text() for path in prefix.glob("include/esqlake/*.h"))
    declared = re.findall(r"^\w[\w *]*[ *](esqlake_\w+)\(", headers, re.M)
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert "esqlake_open" in exported
    assert exported <= set(declared)


def test_example_plugin_adds_a_format(prefix, tmp_path):
    plugins = shutil.copytree(ROOT / "examples/plugin", tmp_path / "plugins")
    flags = [
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Wl,--no-undefined",
        *pkg_config(prefix, "esqlake-plugin"),
    ]
    output("cc", "-shared", "lines.c", "-o", "lines.so", *flags, cwd=plugins)
    assert output("nm", "-Dj", "--defined-only", plugins / "lines.so") == "esqlake_plugin\n"

    texts = {"a": "".join(f"n{n}\r\n" for n in range(1, 10_001)), "b": "", "c": "\nn9999"}
    for part, text in texts.items():
        (tmp_path / f"part={part}").mkdir()
        (tmp_path / f"part={part}" / "log.lines").write_text(text)
    text = (
        'FROM "part=*/*.lines" | WHERE line LIKE "n9999*" OR line == "" | KEEP part, number, line'
    )
    command = [prefix / "bin/esqlake", text]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 1
    rows = output(*command, cwd=tmp_path, ESQLAKE_PLUGIN_PATH=plugins).split()
    assert rows == ["part,number,line", "a,9999,n9999", 'c,1,""', "c,2,n9999"]


def test_manual_page_has_every_option(prefix):
    page = (prefix / "share/man/man1/esqlake.1").read_text().replace("\\-", "-")
    for mode in ([], ["serve"]):
        options = re.findall(r"--[a-z-]+", output(prefix / "bin/esqlake", *mode, "--help"))
        assert "--threads" in options
        assert [option for option in options if option not in page] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [("--mem", ["--memory-limit"]), ("--format nd", ["ndjson"]), ("serve --al", ["--allow"])],
)
def test_shell_completion(prefix, line, words):
    script = f"""
        source {prefix}/share/bash-completion/completions/esqlake
        COMP_WORDS=({prefix}/bin/esqlake {line}) COMP_CWORD={len(line.split())}
        _esqlake; echo "${{COMPREPLY[@]}}"
    """
    assert output("bash", "-c", script).split() == words


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="not a Debian system")
def test_debian_package(tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("esqlake_*.deb")
    assert "libjansson4" in output("dpkg-deb", "--field", package, "Depends")
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    check_programs(tmp_path / "root/usr", tmp_path)
    for library in ("brotli", "deflate", "lz4", "protobuf-c", "xxhash", "zstd"):
        notice = tmp_path / f"root/usr/share/doc/esqlake/licenses/lib{library}.txt"
        assert "Copyright" in notice.read_text()


def test_pip_names_missing_packages_rather_than_call_sudo(tmp_path):
    stand_ins = {"id": "echo 1000", "dpkg-query": "", "apt-get": "", "sudo": "echo called sudo"}
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    wheel = ["wheel", "--no-build-isolation", "--no-index", "-w", tmp_path, ROOT]
    done = subprocess.run(
        [sys.executable, "-m", "pip", "--disable-pip-version-check", *wheel],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "ESQLAKE_BUILD": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Run: sudo apt-get install build-essential" in done.stderr
    assert "called sudo" not in done.stdout + done.stderr


def test_wheel(tmp_path):
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    output(
        *pip,
        "wheel",
        "--no-build-isolation",
        "--no-index",
        "-w",
        tmp_path,
        ROOT,
        ESQLAKE_BUILD=BUILD,
    )
    (wheel,) = tmp_path.glob("esqlake-*-abi3-*.whl")
    venv = tmp_path / "venv"
    output(sys.executable, "-m", "venv", "--without-pip", venv)
    output(*pip, "--python", venv / "bin/python", "install", "--no-index", wheel)
    assert (venv / "bin/esqlake").read_bytes().startswith(b"\x7fELF")
    check_programs(venv, tmp_path)
    check_python(venv / "bin/python", tmp_path)

    output(*pip, "install", "--no-index", "--target", tmp_path / "target", wheel)
    check_python(sys.executable, tmp_path, PYTHONPATH=tmp_path / "target")
    check_programs(tmp_path / "target", tmp_path)


@pytest.mark.skipif(not os.environ.get("ESQLAKE_TEST_FROM_SOURCE"), reason="it compiles everything")
def test_pip_install_from_git(tmp_path):
    venv = tmp_path / "venv"
    output(sys.executable, "-m", "venv", venv)
    output(venv / "bin/pip", "install", f"git+{ROOT.as_uri()}")
    check_programs(venv, tmp_path)
    check_python(venv / "bin/python", tmp_path)
