"""Runs that are killed, or that go to a cluster, give the numbers of a plain local run."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.helpers import command, experiment, install_plugin, people, with_site, write_study

# Logs each fit, and hangs, or kills its own process, when a file tells it to.
MORTAL = """
import os, pathlib, signal, time
import recidia

@recidia.hookimpl
def recidia_models():
    return [recidia.ModelSpec(name="mortal", target="mortal:build", summary="Dies on request")]

def build():
    from sklearn.linear_model import LogisticRegression

    class Mortal(LogisticRegression):
        def fit(self, X, y):
            here = pathlib.Path(__file__).parent
            with (here / "fits").open("a") as log:
                print(os.getpid(), file=log)
            if (here / "die").exists() and len((here / "fits").read_text().split()) >= int((here / "die").read_text()):
                (here / "die").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            if (here / "hang").exists() and (here / "hang").read_text() != str(os.getpid()):
                time.sleep(120)
            return super().fit(X, y)

    return Mortal()
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A folder with the plugin and the study, and the metrics of an undisturbed run."""
    folder = tmp_path_factory.mktemp("mortal")
    install_plugin(folder, "mortal", MORTAL)
    write_study(folder, 'models = ["mortal", "logistic"]', folds=8)
    assert run(folder, "plain", "--jobs", 1).returncode == 0
    return folder, (folder / "plain/metrics.csv").read_bytes()


def run(folder, out, *options):
    (folder / "fits").write_text("")
    arguments = command("run", folder / "study.toml", "--out", folder / out, *options)
    return subprocess.run(arguments, env=with_site(folder), capture_output=True, text=True, timeout=400)


def fits(folder):
    return (folder / "fits").read_text().split()


def test_a_killed_run_resumes_to_the_same_metrics(plain):
    folder, expected = plain
    (folder / "die").write_text("5")
    assert run(folder, "resumed", "--jobs", 1).returncode == -9
    assert not (folder / "resumed/metrics.csv").exists()
    assert run(folder, "resumed", "--jobs", 1).returncode == 0
    assert (folder / "resumed/metrics.csv").read_bytes() == expected
    assert len(fits(folder)) == 4
    assert not list((folder / "resumed").glob(".*"))


def test_sigterm_ends_the_workers_too(tmp_path):
    install_plugin(tmp_path, "mortal", MORTAL)
    study = write_study(tmp_path, 'models = ["mortal"]')
    # Only workers hang, since a run may try its first tasks itself.
    (tmp_path / "fits").write_text("")
    arguments = command("run", study, "--out", tmp_path / "out", "--jobs", 2)
    with subprocess.Popen(arguments, env=with_site(tmp_path), stdout=subprocess.PIPE, text=True) as process:
        (tmp_path / "hang").write_text(str(process.pid))
        while not (workers := set(map(int, fits(tmp_path))) - {process.pid}):
            assert process.poll() is None
            time.sleep(0.1)
        process.terminate()
        assert "Interrupted" in process.communicate(timeout=60)[0] and process.returncode == 143
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
    assert not (tmp_path / "out/.recidia-lock").exists()


@pytest.mark.parametrize("change", ["nothing", "data", "seed", "threshold", "damage"])
def test_tasks_are_reused_only_if_nothing_changed(tmp_path, change):
    from tests.helpers import dataset

    experiment().run(resume=tmp_path)
    edited = people()
    edited.loc[1, "prior"] += 1
    options = {"data": {"data": dataset(edited)}, "seed": {"seed": 1}, "threshold": {"threshold": 0.3}}.get(
        change, {}
    )
    if change == "damage":
        for file in tmp_path.iterdir():
            file.write_bytes(file.read_bytes()[:100])
    counts = []
    resumed = experiment(**options).run(resume=tmp_path, progress=lambda done, total: counts.append(done))
    assert counts[0] == (6 if change == "nothing" else 0)
    assert resumed.metrics.equals(experiment(**options).run().metrics)


def test_a_full_disk_keeps_the_finished_tasks(cli, tmp_path, monkeypatch):
    study, fsync, writes = write_study(tmp_path), os.fsync, []

    def filling(file):
        writes.append(file)
        if len(writes) > 4:
            raise OSError(28, "No space left on device")
        fsync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        code, printed = cli("run", study, "--out", tmp_path / "out", "--jobs", 1)
    assert code == 1 and "No space left" in printed and "repeat the command" in printed
    assert len([file for file in (tmp_path / "out").rglob("*") if file.is_file()]) == 4
    assert cli("run", study, "--out", tmp_path / "out", "--jobs", 1)[0] == 0


def test_a_cluster_gives_the_same_numbers_when_a_worker_is_killed(plain):
    folder, expected = plain
    with ExitStack() as stack:

        def start(*arguments, env=None):
            dask = [
                sys.executable,
                "-m",
                "dask",
                *map(str, arguments),
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            local = ["--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen([*dask, *local], env=env, cwd=folder.parent, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        card = folder / "scheduler.json"
        start("scheduler", "--port", 0, "--scheduler-file", card)
        for _ in range(1200):
            if card.exists() and card.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        workers = [
            start("worker", address, "--nthreads", 1, "--no-nanny", env=with_site(folder)) for _ in range(2)
        ]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)

        (folder / "die").write_text("3")
        done = run(folder, "cluster", "--scheduler", address)
        assert done.returncode == 0, done.stderr
        assert (folder / "cluster/metrics.csv").read_bytes() == expected
        assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]
        assert set(map(int, fits(folder)[:9])) <= {worker.pid for worker in workers}

        for worker in workers:
            worker.kill()
        start("worker", address, "--nthreads", 1, "--no-nanny")
        done = run(folder, "bare", "--scheduler", address)
        assert "mortal failed" in done.stdout and "cluster workers" in done.stdout
