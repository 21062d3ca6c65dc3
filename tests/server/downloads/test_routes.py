import io
import json
import subprocess
import sys
import zipfile

import pytest
from patients import at, dense, send
from phones import NOON, day, entry

from interictal.server.downloads import loading
from interictal.server.store import people

DOWNLOADS = ["export/diary.json", "export/fhir.json", "export/tables.zip", "export/entries.csv", "report"]
HIDDEN = ["triggers", "track-record", "export/forecasts.csv"]


def text_of(response):
    if response.headers["Content-Type"] != "application/zip":
        return response.text
    zipped = zipfile.ZipFile(io.BytesIO(response.content))
    return "".join(zipped.read(name).decode() for name in zipped.namelist())


def test_a_token_is_needed_and_gives_only_its_own_data(server, phone):
    server.phone("Someone Else").push(entry("theirs", -1, headache=True, note="Someone Else"))
    phone.push(entry("mine", -1, headache=False))
    for path in DOWNLOADS + HIDDEN:
        assert server.http.get(f"/v1/{path}").status_code == 401
    for path in DOWNLOADS:
        response = phone.request("GET", f"/v1/{path}").raise_for_status()
        assert phone.name in text_of(response)
        assert "Someone Else" not in text_of(response)
        assert response.headers["Content-Disposition"].startswith("attachment")
        assert response.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("path", "status"), [("export/tokens.csv", 404), ("report?months=13", 400), ("report?until=soon", 400)]
)
def test_bad_requests(phone, path, status):
    assert phone.request("GET", f"/v1/{path}").status_code == status


def test_triggers_name_the_planted_one(server):
    answers = dense(server).get("/v1/triggers")["triggers"]
    found = [one for one in answers if one["answer"] != "not enough evidence"]
    assert [(one["factor"], one["outcome"], one["answer"]) for one in found] == [
        ("red wine", "onset", "raises")
    ]
    assert found[0]["strongest"]["low"] > 1


def test_a_forecast_issued_after_an_offline_report_is_not_scored(server, phone):
    server.time = at(-2, 21) / 1000
    before = phone.push(entry("a", -2, headache=False, recorded_at=at(-2, 21)))["forecast"]
    # Another device corrects that day at noon, after this one logged an attack offline.
    server.time = at(-1, 12) / 1000
    after = phone.push(entry("a", -2, headache=True, recorded_at=at(-1, 12)))["forecast"]
    server.time = NOON
    phone.push(entry("b", -1, headache=True, recorded_at=at(-1, 9)), entry("back-filled", -5, headache=True))
    phone.push(entry("b", -1, headache=True, pain=5, recorded_at=at(0, 11)))

    score = phone.get("/v1/track-record")["evening"]
    assert before["date"] == after["date"] == score["last_date"] == day(-1)
    assert before["risk"] != after["risk"]
    assert (score["days"], score["expected_attack_days"]) == (1, before["risk"])


def test_a_study_that_hides_forecasts_leaves_them_out_of_everything(cli, server, tmp_path):
    phone = dense(server, live_days=5)
    version = phone.state()["model_version"]
    telling = (
        version,
        "RiskAssessment",
        "usual_rate",
        "track record",
        "Triggers",
        "Linked with",
        "No trigger",
    )
    cli("study", "--data", server.directory, "--hide-forecasts")
    for path in HIDDEN:
        assert phone.request("GET", f"/v1/{path}").json()["code"] == "forecasts_hidden"
    texts = [text_of(phone.request("GET", f"/v1/{path}").raise_for_status()) for path in DOWNLOADS]
    who = ("--data", server.directory, "--person", "Dense")
    commands = (["export", "json"], ["export", "fhir"], ["report"])
    texts += [cli(*command, *who).stdout for command in commands]
    cli("export", "csv", *who, "--out", tmp_path / "out", "--unblind")
    cli("export", "csv", *who, "--out", tmp_path / "out")
    texts += [path.read_text() for path in (tmp_path / "out").iterdir()]
    assert [word for word in telling for text in texts if word in text] == []

    unblinded = "".join(cli(*command, *who, "--unblind").stdout for command in commands)
    assert all(word in unblinded for word in telling[:-1])
    assert server.service.db.read(people.forecasts_hidden)


def test_a_long_diary_is_exported_by_a_child_with_the_same_result(phone, monkeypatch):
    send(phone, entries=[entry("a", -1, headache=True, note="é")])
    in_place = phone.request("GET", "/v1/export/entries.csv").content
    monkeypatch.setattr(loading, "_WEIGHT", 10**9)
    assert phone.request("GET", "/v1/export/entries.csv").content == in_place


_WORKER = """
import json, sys
from pathlib import Path
from interictal.server.app import create_app
from interictal.server.service import Service

client = create_app(Service(Path(sys.argv[1]))).test_client()
for path in sys.argv[3:]:
    assert client.get("/v1/" + path, headers={"Authorization": "Bearer " + sys.argv[2]}).status_code == 200
print(json.dumps([name for name in ("polars", "matplotlib", "scipy", "sklearn") if name in sys.modules]))
"""


def test_serving_exports_loads_no_heavy_library(server):
    phone = dense(server, days=20)
    command = [sys.executable, "-P", "-c", _WORKER, server.directory, phone.token, *DOWNLOADS, *HIDDEN]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout) == []
