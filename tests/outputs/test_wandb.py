"""W&B's real offline record, and its real client against a server on loopback."""

import gzip
import http.server
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from experiments.outputs.sharing import SCORES, SETTINGS, allowed, is_public
from tests.helpers import ROOT, finish, metrics, spawn, tiny

BLOCK = 32_768
KEY = "k" * 40
PATIENTS = Path(__file__).with_name("patients.csv")
PLAIN_RECORDS = {"header", "run", "telemetry", "history", "summary", "exit"}


def read_records(path):
    """After a 7-byte header, a LevelDB log: blocks of fragments, each with a checksum, a length and a kind."""
    from wandb.proto.wandb_internal_pb2 import Record

    raw, position, pending = path.read_bytes(), 7, b""
    while position + 7 <= len(raw):
        if (room := -position % BLOCK) and room < 7:
            position += room
            continue
        _, length, kind = struct.unpack_from("<IHB", raw, position)
        pending += raw[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):  # A whole record, or its last fragment.
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


@pytest.mark.thorough
def test_each_job_of_a_sweep_leaves_a_full_offline_record(tmp_path):
    # With no mode set and no login, a run must go offline by itself.
    settings = tiny("-m", "sampler=cd,pt", "wandb.mode=auto", "figures=true")
    code, output = finish(spawn("run", *settings, cwd=tmp_path, WANDB_MODE=None))
    assert code == 0 and output.count("wandb sync") == 2, output
    groups = set()
    for folder in (tmp_path / "out").iterdir():
        (path,) = folder.glob("wandb/offline-run-*/*.wandb")
        records = list(read_records(path))
        run = next(record.run for record in records if record.HasField("run"))
        groups.add(run.run_group)
        assert run.display_name == folder.name and values(run.config.update)["hidden"] == 4
        history = [values(record.history.item) for record in records if record.HasField("history")]
        for key in ("update", "test_log_likelihood"):
            assert [row[key] for row in history if key in row] == [row[key] for row in metrics(folder)]
        assert ("swap_rate/8" in history[0]) == folder.name.startswith("pt")
        assert len(list(path.parent.glob("files/media/images/figures/*.png"))) == 4
        (artifact,) = (record.artifact for record in records if record.HasField("artifact"))
        assert (artifact.type, [entry.path for entry in artifact.manifest.contents]) == ("model", ["model.npz"])
    assert len(groups) == 1 and groups != {""}


def leaks(folder, model):
    """The kinds of private thing among all the bytes, names and links of the W&B folders under `folder`."""
    paths = [path for place in Path(folder).rglob("wandb") for path in place.rglob("*")]
    found = [path.name.encode() for path in paths] + [bytes(p.readlink()) for p in paths if p.is_symlink()]
    found += [path.read_bytes() for path in paths if path.is_file()]
    # A record that spans two blocks is cut by a header, and so is also searched whole.
    records = [record for path in paths if path.suffix == ".wandb" for record in read_records(path)]
    everything = b"\n".join(found + [record.SerializeToString() for record in records])
    header, *rows = (line.split(",") for line in PATIENTS.read_text().splitlines())
    weight = np.load(model)["W"].flat[0]
    private = {
        "column": header,
        "label": {cell for row in rows for cell in row if len(cell) > 4},  # Shorter ones occur by chance.
        "path": ["patients", "clinic", str(Path.cwd()), str(ROOT), sys.prefix],
        "picture": [".png"],
        "model": [".npz", f"{weight:.6f}"[:-1]],
    }
    kinds = {kind for kind, words in private.items() if any(word.encode() in everything for word in words)}
    kinds |= {"model"} if weight.tobytes() in everything else set()
    kinds |= {"host"} if socket.gethostname() in [record.run.host for record in records] else set()
    kinds |= {"other records"} if {record.WhichOneof("record_type") for record in records} - PLAIN_RECORDS else set()
    return kinds, records


@pytest.fixture
def clinic(command, monkeypatch):
    """A private file, and a W&B that collects its metadata unless the product tells it not to."""
    import wandb

    shutil.copy(PATIENTS, "patients.csv")
    monkeypatch.delenv("WANDB_X_DISABLE_META")
    wandb.teardown()  # W&B reads its variables once.
    data = "data=file", "data.path=patients.csv", "data.drop_columns=[smoker]", "units.visible=categorical"
    yield [*data, "wandb.mode=offline", "progress=false"]
    wandb.teardown()


def test_no_command_records_anything_of_a_private_table(command, run, clinic):
    summary = run(*clinic, "figures=true", "out=clinic/run").summary("clinic/run")
    assert command("inpaint", "model=clinic/run", "progress=false", "out=clinic/inpaint").code == 0
    assert command("sample", "model=clinic/run", "progress=false", "out=clinic/sample").code == 0
    study = "samplers=[pcd,{sampler:pcd,name:hiv,init_from:clinic/run}]", "seeds=2", "mixing_steps=0", "tune=false"
    ranking = command("compare", *tiny(*clinic, *study, "out=clinic/study")).summary("clinic/study")["ranking"]
    kinds, records = leaks("clinic", "clinic/run/model.npz")
    assert kinds == set() and list(Path("clinic/run/figures").glob("*.png"))
    jobs = sorted(record.run.job_type for record in records if record.HasField("run"))
    assert jobs == ["compare", "inpaint", *["train"] * 5]

    def sent(folder):
        own = list(read_records(next(Path(folder).glob("wandb/*/*.wandb"))))
        parts = [(record.run.config.update, record.summary.update) for record in own]
        return {key: value for items in parts for key, value in values([*items[0], *items[1]]).items()}, own

    got, own = sent("clinic/run")
    assert (got["hidden"], got["test_log_likelihood"]) == (4, summary["test_log_likelihood"])
    assert [values(r.history.item)["update"] for r in own if r.HasField("history")] == [10, 20, 30, 40]
    assert [row["mean"] for row in sent("clinic/study")[0]["ranking"]] == [row["mean"] for row in ranking]


def test_sharing_all_records_what_the_default_withholds(command, run, clinic):
    run(*clinic, "figures=true", "wandb.share=all", "out=clinic").summary("clinic")
    assert leaks("clinic", "clinic/model.npz")[0] >= {"column", "path", "picture", "model", "host", "other records"}


@pytest.mark.thorough
def test_a_killed_run_of_an_earlier_release_resumes_with_the_safe_default(command, clinic):
    stored = ROOT / "tests" / "fixtures" / "41a7962"
    shutil.copytree(stored / "killed" / "words", "clinic")
    command("run", "resume=clinic", f"data.path={stored}/data/words.csv", "wandb.mode=offline").summary("clinic")
    kinds, records = leaks("clinic", "clinic/model.npz")
    assert kinds == set() and any(record.HasField("history") for record in records)


def test_only_built_in_rows_and_runs_on_them_are_public(tmp_path):
    mnist, own = {"_target_": "rbmjax.data.mnist"}, {"_target_": "rbmjax.data.from_file"}
    for name, config in {"digits": {"data": mnist}, "own": {"data": own}}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(json.dumps(config | {"out": "/anywhere"}))
    assert is_public({"data": mnist, "init_from": str(tmp_path / "digits")})
    assert is_public({"run": {"data": mnist}}) and is_public({"data": {"path": None}}, has_own_loader=True)
    for config in (
        {},
        {"data": {"_target_": "mine.rows", "name": "mnist"}},
        {"data": {"_target_": "rbmjax.data.kunitz", "path": "/mine.fasta"}},
        {"data": mnist, "model": str(tmp_path / "own")},
        {"data": mnist, "model": str(tmp_path / "digits" / "other.npz")},
        {"run": {"data": mnist}, "samplers": [{"init_from": str(tmp_path / "own")}]},
    ):
        assert not is_public(config), config
    assert not is_public({"data": {"path": "/ratings.csv"}}, has_own_loader=True)


def test_unknown_keys_and_words_are_withheld():
    settings = {"lr": 0.1, "given": {"age": 42}, "data": {"drop_columns": [2020], "seed": 1}, "new": 3}
    settings["sampler"] = {"name": "hiv", "kernel": {"_target_": "rbmjax.Gibbs", "by_column": {"age": 1}}}
    kept = {"lr": 0.1, "data": {"seed": 1}, "sampler": {"kernel": {"_target_": "rbmjax.Gibbs"}}}
    assert allowed(settings, SETTINGS) == kept
    summary = {"rmse": 0.9, "status": "finished", "top": [{"prediction": 4.5}], "winner": "hiv", "age_error": 1}
    assert allowed(summary, SCORES) == {"rmse": 0.9, "status": "finished"}


@pytest.mark.thorough
def test_an_unreachable_server_neither_hangs_nor_fails_a_training(tmp_path):
    code, output = finish(spawn("run", *tiny("wandb.mode=auto"), cwd=tmp_path, WANDB_MODE=None, WANDB_API_KEY=KEY))
    assert code == 0 and "W&B failed" in output and "wandb sync" in output, output


def test_a_broken_wandb_does_not_fail_a_training(run, monkeypatch):
    monkeypatch.setattr("wandb.init", lambda **_: 1 / 0)
    outcome = run("wandb.mode=offline")
    assert outcome.summary()["status"] == "finished" and "W&B failed" in outcome.out


@pytest.fixture
def server():
    """Just enough of W&B's service to open runs and take their rows. It refuses files and artifacts."""
    opened, streamed = [], []
    values = {"lr": 0.01, "sampler": "pt", "sampler.kernel.rungs": 3, "centering": False}
    assigned = {"type": "run", "program": "", "args": {key: {"value": value} for key, value in values.items()}}
    commands = [[assigned | {"run_id": name}] for name in ("first", "again")]
    sweep = {"command": [sys.executable, "-m", "experiments.run", *tiny("wandb.mode=auto"), "${args}"]}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            raw = gzip.decompress(raw) if self.headers.get("Content-Encoding") == "gzip" else raw
            request = json.loads(raw) if raw.startswith(b"{") else {}
            data = None
            if "query Viewer" in request.get("query", ""):
                data = {"viewer": {"id": "1", "entity": "me", "username": "me", "teams": {"edges": []}}}
            elif "upsertBucket" in request.get("query", ""):
                opened.append(request["variables"].get("name"))
                project = {"id": "1", "name": "rbmjax", "entity": {"id": "1", "name": "me"}}
                data = {
                    "upsertBucket": {"bucket": {"id": "1", "name": [*filter(None, opened)][-1], "project": project}}
                }
            elif "RunResumeStatus" in request.get("query", ""):
                data = {"model": {"id": "1", "name": "rbmjax", "bucket": None}}
            elif "createAgent" in request.get("query", ""):
                data = {"createAgent": {"agent": {"id": "1"}}}
            elif "agentHeartbeat" in request.get("query", ""):
                is_idle = not json.loads(request["variables"]["runState"])
                data = {"agentHeartbeat": {"commands": json.dumps(commands.pop(0) if commands and is_idle else [])}}
            elif "sweep(" in request.get("query", ""):
                found = {"id": "1", "name": "s", "config": json.dumps(sweep), "runs": {"edges": []}}
                data = {"project": {"sweep": found}}
            lines = request.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            streamed.extend((self.path.split("/")[-2], json.loads(line).get("update")) for line in lines)
            reply = json.dumps({"data": data}).encode()
            self.send_response(400 if "query" in request and data is None else 200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    service = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{service.server_port}", opened, streamed
    service.shutdown()
    service.server_close()


@pytest.mark.thorough
def test_a_logged_in_user_goes_online_and_a_resumed_run_keeps_its_id(tmp_path, server):
    url, opened, streamed = server
    for updates in (20, 40):
        settings = tiny("wandb.mode=auto", "schedule=constant", f"updates={updates}")
        code, output = finish(
            spawn("run", *settings, cwd=tmp_path, WANDB_MODE=None, WANDB_API_KEY=KEY, WANDB_BASE_URL=url)
        )
        assert code == 0 and f"W&B: {url}" in output, output
    run_id = json.loads(Path(tmp_path, "out", "summary.json").read_text())["wandb_id"]
    assert set(opened) - {None} == {run_id}
    assert set(streamed) == {(run_id, update) for update in (10, 20, 30, 40)}


@pytest.mark.thorough
def test_an_agent_sweeps_over_our_keys_and_a_repeated_point_still_reports(tmp_path, server):
    url, _, streamed = server
    own = {"WANDB_API_KEY": KEY, "WANDB_BASE_URL": url, "WANDB_MODE": "online"}
    variables = {key: value for key, value in (os.environ | own).items() if key != "WANDB_SERVICE"}
    agent = [sys.executable, "-m", "wandb", "agent", "--count", "2", "me/rbmjax/s"]
    ended = subprocess.run(agent, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=240, check=False)
    assert (tmp_path / "out/summary.json").exists(), ended.stdout + ended.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text())["wandb_id"] == "first"
    assert all(
        line in (tmp_path / "out/config.yaml").read_text() for line in ("rungs: 3", "lr: 0.01", "centering: false")
    )
    assert set(streamed) >= {(name, update) for name in ("first", "again") for update in (10, 40)}


def test_going_offline_for_want_of_a_login_is_announced(run, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setattr("wandb.login", lambda **_: False)
    assert "not logged in" in run("wandb.mode=online").out
