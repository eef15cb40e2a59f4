"""Fetches Spark, YARN and pandas on first use, and compiles the lab's Java against them."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

LAB = Path(__file__).resolve().parent.parent
HOME = Path(os.environ.get("SPARK_LAB_HOME", Path.home() / ".cache/spark-lab"))
JAVA_HOME = Path(shutil.which("java") or sys.exit("record: java is not on the PATH")).resolve().parent.parent
# PySpark 3.5 imports distutils, which only setuptools provides from Python 3.12 on.
PYTHON_PACKAGES = ["pandas==2.2.3", "pyarrow==17.0.0", "numpy==1.26.4", "setuptools==75.8.0"]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder of the cache, which appears only once it is whole."""
    folder = HOME / name
    if folder.exists():
        return folder
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / f".{name}.lock").open("w") as lock, tempfile.TemporaryDirectory(dir=HOME) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():  # another recorder may have filled it meanwhile
            partial = Path(scratch) / name
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def pip_install(name: str, *arguments: str) -> Path:
    return cached(name, lambda to: run(sys.executable, "-m", "pip", "install", "-q", "--target", to, *arguments))


def spark_home(version: str) -> Path:
    def install(to: Path) -> None:
        command = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--target",
            str(to),
            "--no-deps",
            f"pyspark=={version}",
        ]
        if version >= "3":
            return run(*command)
        # Spark 2's setup.py calls what later releases of pypandoc dropped.
        tools = pip_install("build-tools-of-spark-2", "pypandoc==1.7.5", "setuptools==75.8.0", "wheel")
        run("env", f"PYTHONPATH={tools}", *command, "--no-build-isolation")

    home = cached(f"spark-{version}", install) / "pyspark"
    (home / "RELEASE").touch()
    return home


def java_home(version: str) -> Path:
    """Spark runs on Java 17 only from 3.3."""

    def create(folder: Path) -> None:
        run("micromamba", "create", "-qy", "-p", folder / "env", "-c", "conda-forge", "openjdk=8")

    return cached("java-8", create) / "env" if version < "3.3" else JAVA_HOME


def local_env(version: str) -> dict[str, str]:
    """For a driver that keeps to this computer."""
    return {
        "PATH": os.environ["PATH"],
        "SPARK_HOME": str(spark_home(version)),
        "JAVA_HOME": str(java_home(version)),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_SCALA_VERSION": {"2": "2.11", "3": "2.12"}.get(version[0], "2.13"),
    }


def python_packages() -> Path:
    return pip_install(f"pandas-{sys.implementation.cache_tag}", *PYTHON_PACKAGES)


def maven_jar(artifact: str) -> Path:
    def fetch(folder: Path) -> None:
        run("mvn", "-q", "-B", "dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")

    return next(cached(artifact.replace(":", "-"), fetch).glob("*.jar"))


def compiled(name: str, sources: list[Path], classpath: str, *options: str) -> Path:
    """A jar of these sources, kept under their digest so that an edit is never missed."""

    def build(folder: Path) -> None:
        run("javac", "-proc:none", *options, "-cp", classpath, "-d", folder / "classes", *sources)
        run("jar", "cf", folder / f"{name}.jar", "-C", folder / "classes", ".")

    digest = hashlib.sha256(classpath.encode() + b"".join(map(Path.read_bytes, sorted(sources))))
    return cached(f"{name}-{digest.hexdigest()[:12]}", build) / f"{name}.jar"


def job_jar(version: str) -> Path:
    return compiled("job", [*LAB.glob("job/*.java")], f"{spark_home(version)}/jars/*")


def class_archive(version: str) -> Path:
    """Spark's classes, parsed and verified once, which saves each JVM seconds at its start."""

    def build(folder: Path) -> None:
        home = spark_home(version)
        env = {"PATH": os.environ["PATH"], "SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable}
        env |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
        env["SPARK_SUBMIT_OPTS"] = f"-XX:TieredStopAtLevel=1 -XX:ArchiveClassesAtExit={folder}/spark.jsa"
        command = [f"{home}/bin/spark-submit", "--conf", "spark.ui.enabled=false", f"{LAB}/jobs/warm_up.py"]
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(command, check=True, env=env, cwd=scratch, capture_output=True)

    return cached(f"classes-{version}", build) / "spark.jsa"


def yarn_classpath(version: str) -> str:
    """LabYarn, and the YARN servers of the Hadoop release whose client that Spark ships."""
    jars = spark_home(version) / "jars"
    hadoop = next(jars.glob("hadoop-client-api-*.jar")).stem.rpartition("-")[2]

    def fetch(folder: Path) -> None:
        options = [f"-Dhadoop.version={hadoop}", f"-DoutputDirectory={folder}"]
        options += [
            "-DexcludeArtifactIds=hadoop-client-api,hadoop-client-runtime,slf4j-api,snappy-java,commons-logging"
        ]
        run("mvn", "-q", "-B", "-f", LAB / "yarn/pom.xml", "dependency:copy-dependencies", *options)

    # The servers come first: Spark's own copy of YARN's web proxy is not shaded to match them.
    classpath = f"{cached(f'hadoop-{hadoop}', fetch)}/*:{jars}/*"
    return f"{compiled('yarn', [*LAB.glob('yarn/*.java')], classpath)}:{classpath}"
