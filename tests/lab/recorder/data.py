"""Write the input of the corpus's jobs into the lab's cache, and print where it is."""

import argparse
import subprocess
import sys
import zipfile
from pathlib import Path

from . import install

GENERATORS = ["tpcgen-cli==4.0.0", "duckdb==2.0.1"]
QUERY_JAR = "org.apache.spark:spark-sql_2.12:3.5.7:jar:tests"
DATA_SETS = ["shop", "tpch", "tpcds"]


def generators() -> Path:
    return install.pip_install(f"generators-{sys.implementation.cache_tag}", *GENERATORS)


def write_benchmark(name: str, folder: Path) -> None:
    """The tables at scale 1, and Spark's own copies of the queries."""
    install.run(generators() / "bin/tpcgen-cli", name, "parquet", "--quiet", "--output-dir", folder)
    with zipfile.ZipFile(install.maven_jar(QUERY_JAR)) as jar:
        for query in zipfile.Path(jar, f"{name}/").iterdir():
            (folder / query.name).write_bytes(query.read_bytes())


def write_shop(folder: Path) -> None:
    (folder / "access_logs").mkdir()
    script = (install.LAB / "jobs/shop.sql").read_text()
    command = [sys.executable, "-c", "import sys, duckdb; duckdb.execute(sys.argv[1])", script]
    subprocess.run(command, check=True, cwd=folder, env={"PYTHONPATH": str(generators())})


def data_set(name: str) -> Path:
    return install.cached(f"data-{name}", write_shop if name == "shop" else lambda to: write_benchmark(name, to))


def main() -> int:
    parser = argparse.ArgumentParser(prog="make-data", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DATA_SET", help=f"any of {', '.join(DATA_SETS)}; all by default")
    names = parser.parse_args().names or DATA_SETS
    if unknown := set(names) - set(DATA_SETS):
        parser.error(f"no data set is called {min(unknown)}")
    for name in names:
        print(data_set(name), flush=True)
    return 0
