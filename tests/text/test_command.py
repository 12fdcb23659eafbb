import json
import subprocess
import sys
from pathlib import Path

import pytest

from spamd import text
from spamd.cli.main import main


@pytest.fixture(autouse=True)
def corpus(topics, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = list(zip(*topics, strict=True))
    for number, (words, label) in enumerate(pairs):
        Path("folders", label).mkdir(parents=True, exist_ok=True)
        Path("folders", label, str(number)).write_bytes(words.encode() + b" \xff")
    Path("index").write_text("".join(f"{label} folders/{label}/{n}\n" for n, (_, label) in enumerate(pairs)))
    Path("csv").write_text("label,text\n" + "".join(f"{label},{words}\n" for words, label in pairs))
    Path("jsonl").write_text("".join(json.dumps({"text": words, "label": label}) + "\n" for words, label in pairs))


@pytest.fixture
def spamd(capsys):
    def run(arguments, status=0):
        assert main(["text", *arguments.split()]) == status
        return capsys.readouterr()[status]

    return run


@pytest.mark.parametrize("source", ["index", "folders", "csv", "jsonl"])
def test_train_then_predict(spamd, topics, source):
    assert "60 texts" in spamd(f"train --{source} {source} --model model")
    lines = list(map(json.loads, spamd("predict --model model --json folders/天气/2 folders/Sport").splitlines()))
    assert [line["label"] for line in lines] == ["天气"] + ["Sport"] * 20
    assert lines[0].keys() == {"path", "label", "probabilities"}
    assert lines[0]["path"] == "folders/天气/2"
    assert lines[0]["probabilities"].keys() == set(topics[1])


def test_predict_rows_of_a_table(spamd):
    spamd("train --csv csv --model model --method nb")
    Path("new").write_text("text\ngoal\nsoup\n")
    assert spamd("predict --model model --csv new").splitlines()[1].split()[::2] == ["Sport", "new:2"]
    first = json.loads(spamd("predict --model model --json --jsonl jsonl").splitlines()[0])
    assert max(first["log_likelihoods"], key=first["log_likelihoods"].get) == "Sport"


def test_evaluate_compares_all_methods(spamd):
    table = spamd("evaluate --csv csv --method all --protocol split").split("\n\n")[0].splitlines()[1:]
    assert [row.split()[:3] for row in table] == [
        [on, name, "100.00%"] for on in ("dev", "test") for name in text.METHODS
    ]


@pytest.mark.parametrize(("arguments", "measured_on"), [("--folds 3", "cv"), ("--test jsonl", "test")])
def test_evaluate_as_json(spamd, arguments, measured_on):
    result = json.loads(spamd(f"evaluate --jsonl jsonl --json {arguments}"))[measured_on]["nbsvm"]
    assert result["confusion"] == [[20, 0, 0], [0, 20, 0], [0, 0, 20]]
    assert (
        result["macro"] == result["micro"] == result["classes"]["Sport"] == {"precision": 1, "recall": 1, "f_beta": 1}
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --csv csv --model csv", "overwrite its own training data"),
        ("train --index index --model folders/Sport/0", "overwrite its own training data"),
        ("train --csv csv --model nowhere/model", "a folder that exists"),
        ("train --csv csv --model model --method nb --alpha 0", "above 0"),
        ("train --csv csv --model model --label-column lable", "did you mean 'label'"),
        ("predict --model csv index", "not a text model"),
        ("evaluate --csv csv --test csv --folds 3", "do not go with"),
    ],
)
def test_mistakes_are_named(spamd, arguments, message):
    assert message in spamd(arguments, status=1)


def test_only_scikit_learns_own_methods_need_it():
    def run(arguments):
        plain = "import sys; sys.modules.update(sklearn=None, scipy=None); import spamd.__main__"
        command = [sys.executable, "-c", plain, "text", *arguments.split()]
        return subprocess.run(command, input="garlic soup", capture_output=True, text=True)

    assert run("train --index index --model model").returncode == 0
    assert json.loads(run("predict --model model --json").stdout)["label"] == "Food & Drink"
    assert "`text` extra" in run("train --index index --model model --method mlp").stderr


def test_the_manuals_python_example_runs():
    manual = (Path(__file__).parents[2] / "docs/text.md").read_text()
    example = {}
    exec(manual.split("```python")[1].split("```")[0], example)
    assert example["prediction"].label == "c"


def test_config_is_taken_and_ignored(spamd):
    assert "Trained nb" in spamd("train --config absent.yaml --index index --model model --method nb")
