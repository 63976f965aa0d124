"""Time every public function and command on a tiny, a large and a ten times larger input."""

import re
import subprocess
from functools import cache, partial
from pathlib import Path

import baselines as plain
import harness
import landmarkxc as lx
from landmarkxc import registry
from landmarkxc.landmarks.select import select_landmarks
from record import Results, number, table, times
from timing import best_time
from workloads import FEWEST_ROWS, Workload

SIZES = {"tiny": FEWEST_ROWS, "large": 3_000, "ten_times": 30_000}
# Searches and exact solves, which get a tenth of the rows so that the table takes minutes.
COSTLY = (
    "regressor `ridge`",
    "regressor `discriminant`",
    "regressor `rbf`",
    "`tune`",
    "`landmarkxc tune`",
)
READERS = {
    "jsonl": plain.json_lines,
    "jsonl.gz": plain.gzip_lines,
    "json": None,
    "xlsx": None,
    "folder": None,
    "csv": None,
    "tsv": None,
    "parquet": plain.parquet_table,
    "fasttext": None,
    "libsvm": plain.svmlight,
    "arff": plain.scipy_arff,
}
REGRESSORS = {
    "auto": plain.landmark_svms,
    "screened": plain.landmark_svms,
    "ridge": None,
    "discriminant": None,
    "rbf": None,
}


def each(call, items):
    return lambda: [call(item) for item in items]


def stage_cases(threads):
    context = lx.Context(n_threads=threads)
    for suffix, baseline in READERS.items():
        yield f"`read`, {suffix}", lambda w, s=suffix: partial(lx.read, w.file(s)), baseline
    for name in ("auto", "g2", "chi2", "fisher_z", "t"):
        score = partial(registry.run_score, registry.SCORES.make(name))
        yield (
            f"score `{name}`",
            lambda w, f=score: partial(f, w.X, w.Y, context),
            None,
        )
    select = partial(select_landmarks, n_threads=threads)
    yield "selection", lambda w: partial(select, w.Y, len(w.landmarks)), None
    admm = registry.PROPAGATORS.make("admm").fit
    yield (
        "propagator `admm`",
        lambda w: partial(admm, w.Y, w.landmarks, context),
        None,
    )
    for name, baseline in REGRESSORS.items():
        fit = registry.REGRESSORS.make(name).fit
        title = f"regressor `{name}`"
        for row in [title, f"{title}, all rows"] if title in COSTLY else [title]:
            yield row, lambda w, f=fit: partial(f, w.X, w.targets, context), baseline


def function_cases():
    fit, fit_text, svms = lx.LandmarkClassifier().fit, lx.Tagger().fit, plain.all_svms
    yield "`fit`", lambda w: partial(fit, w.X, w.Y), svms
    yield "`fit`, embeddings", lambda w: partial(fit, *w.embeddings), None
    yield "`Tagger.fit`", lambda w: partial(fit_text, w.texts, w.label_lists), None
    yield "`Tagger.fit`, crowded", lambda w: partial(fit_text, w.texts, w.crowded_lists), None
    yield "`retrain`", lambda w: partial(lx.retrain, w.text_model, w.data), None
    yield "`tune`", lambda w: partial(lx.tune, w.X, w.Y), None
    yield (
        "`compress`",
        lambda w: partial(lx.compress, w.model, w.X, w.Y, 0.005),
        None,
    )
    yield (
        "`from_linear`",
        lambda w: partial(lx.Model.from_linear, w.weights, w.model.direct.intercepts, w.Y),
        None,
    )
    yield "`save`", lambda w: partial(w.text_model.save, w.folder / "out.lxc"), None
    yield "`load`", lambda w: partial(lx.load, w.model_file), None
    yield "`predict_topk`", lambda w: partial(w.model.predict_topk, w.X), plain.product
    yield (
        "`predict_topk`, k = 100",
        lambda w: partial(w.model.predict_topk, w.X, 100),
        None,
    )
    yield (
        "`predict_topk`, embeddings",
        lambda w: partial(w.dense_model.predict_topk, w.embeddings[0]),
        plain.dense_product,
    )
    yield (
        "`predict_topk`, one a call",
        lambda w: each(w.model.predict_topk, [w.X[[i]] for i in range(0, w.n_rows, 10)]),
        plain.product_singly,
    )
    yield "`decision_function`", lambda w: partial(w.model.decision_function, w.X), plain.all_scores
    yield "`predict_proba`", lambda w: partial(w.model.predict_proba, w.X), None
    yield "`tag`", lambda w: partial(w.text_model.tag, w.texts), plain.tagging
    yield "`tag`, k = 100", lambda w: partial(w.text_model.tag, w.texts, 100), None
    yield "`tag`, long documents", lambda w: partial(w.text_model.tag, w.long_texts), None
    yield (
        "`tag`, one a call",
        lambda w: each(w.text_model.tag, [[text] for text in w.texts[::10]]),
        plain.tagging_singly,
    )
    yield "`evaluate`", lambda w: partial(lx.evaluate, w.Y, w.top, Y_train=w.Y), None
    for name in ("evaluate_model", "evaluate_labels", "report"):
        call = getattr(lx, name)
        yield f"`{name}`", lambda w, f=call: partial(f, w.text_model, w.data), None
    yield (
        "`compare`",
        lambda w: partial(lx.compare, w.text_model, w.text_model, w.data),
        None,
    )
    yield (
        "`explain`",
        lambda w: partial(lx.explain, w.text_model, w.texts[::10]),
        None,
    )
    yield "`inspect`", lambda w: partial(lx.inspect, w.text_model), None
    yield "`edit`", lambda w: partial(lx.edit, w.text_model, retire="tag0"), None


def second_stage_cases():
    """Vocabularies, neighbours, steering, and other ways in and out."""

    def fit(work, vocabulary=None, **settings):
        fit = lx.Tagger(**settings).fit
        return partial(fit, work.texts, work.label_lists, vocabulary=vocabulary)

    def tag(model="vocabulary_model", **options):
        return lambda w: partial(getattr(w, model).tag, w.texts, **options)

    def tag_file(model, source, output, **options):
        return lambda w: partial(
            lx.tag_file,
            getattr(w, model),
            w.file(source),
            w.folder / output,
            lx.TagOptions(**options),
        )

    for kind in ("tsv", "ttl"):
        yield (
            f"`read_vocabulary`, {kind}",
            lambda w, s=f"concepts.{kind}": partial(lx.read_vocabulary, w.file(s)),
        )
    yield "`Tagger.fit`, `rerank=False`", partial(fit, rerank=False)
    yield "`Tagger.fit`, vocabulary", lambda w: fit(w, w.concepts)
    yield "`Tagger.fit`, neighbours", partial(fit, neighbours=True)
    yield "`edit`, vocabulary", lambda w: partial(lx.edit, w.text_model, vocabulary=w.concepts)
    yield "`tag`, neighbours", tag("neighbours_model")
    yield "`tag`, added vocabulary", tag("edited_model")
    yield "`tag`, vocabulary", tag()
    yield "`tag`, vocabulary, `only`", tag(only="tag1?")
    yield "`tag`, vocabulary, `exclude`", tag(exclude="tag1*")
    yield "`tag`, vocabulary, `tail_power`", tag(tail_power=0.5)
    yield (
        "`tag`, vocabulary, long documents",
        lambda w: partial(w.vocabulary_model.tag, w.long_texts),
    )
    yield (
        "`tag`, vocabulary, one a call",
        lambda w: each(w.vocabulary_model.tag, [[text] for text in w.texts[::10]]),
    )
    yield "`explain`, vocabulary", lambda w: partial(lx.explain, w.vocabulary_model, w.texts[::10])
    yield "`tag_columns`, a frame", lambda w: partial(lx.tag_columns, w.text_model, w.frame)
    yield "`tag_file`, npz", tag_file("model", "npz", "out.jsonl")
    for kind in ("jsonl", "csv", "parquet"):
        yield (
            f"`tag_file`, {kind}, `keep`",
            tag_file("text_model", kind, f"out.{kind}", keep="text"),
        )


def command(line, work):
    one = work.folder / "one.jsonl"
    one.write_text('{"text": "w1 w2 w3"}\n')
    paths = {"MODEL": work.model_file, "DATA": work.file("jsonl"), "ONE": one}
    paths["CONCEPTS"] = work.file("concepts.tsv")
    arguments = [*harness.COMMAND, *(paths.get(word, word) for word in line.split())]
    return partial(subprocess.run, arguments, cwd=work.folder, check=True, capture_output=True)


def command_cases():
    yield "`landmarkxc tag`, one document", partial(command, "tag MODEL ONE -o out.jsonl"), None
    with_concepts = "train DATA --vocabulary CONCEPTS -o out.lxc"
    yield "`landmarkxc train --vocabulary`", partial(command, with_concepts), None
    for line in (
        "tag MODEL DATA -o out.jsonl",
        "train DATA -o out.lxc",
        "tune DATA -o out.lxc",
        "evaluate MODEL DATA",
        "compress MODEL DATA -o out.lxc --max-loss 0.005",
        "inspect MODEL",
        "explain MODEL DATA --limit 10",
        "report MODEL DATA -o out.html",
        "edit MODEL -o out.lxc --retire tag0",
        "compare MODEL MODEL DATA",
        "plugins",
        "demo",
    ):
        yield f"`landmarkxc {line.split()[0]}`", partial(command, line), None


def seconds(call, budget=0.5):
    return best_time(call, budget)[0]


def measure(cases, folder, results):
    workloads = {size: Workload(n_rows, folder / size) for size, n_rows in SIZES.items()}
    baseline_seconds = cache(lambda baseline, work: seconds(baseline(work)))
    for name, prepare, baseline in cases:
        harness.say(name)
        inputs = {size: work.tenth if name in COSTLY else work for size, work in workloads.items()}
        row = {size: seconds(prepare(work)) for size, work in inputs.items()}
        if baseline:
            large = baseline_seconds(baseline, inputs["large"])
            row["baseline"] = {"name": baseline.__doc__, "large": large}
        results.put("rows", name, row)


def table_row(name, row):
    baseline = row.get("baseline", {})
    return [
        name + (" ‡" if name in COSTLY else ""),
        *(number(1e3 * row[size]) for size in SIZES),
        f"{row['ten_times'] / row['large']:.1f}x",
        baseline.get("name", ""),
        times(baseline, row, "large"),
    ]


def main():
    parser = harness.options(__doc__, needs_data=False)
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    args = harness.start(parser)
    results = Results("interfaces", args)
    cases = [*stage_cases(args.threads), *function_cases()]
    cases += [*((*case, None) for case in second_stage_cases()), *command_cases()]
    with harness.scratch(args) as folder:
        measure([case for case in cases if re.search(args.only, case[0])], Path(folder), results)

    rows = {name: row for name, *_ in cases if (row := results.of("rows").get(name))}
    header = ["Interface", "Tiny ms", "Large ms", "Ten times ms", "Growth"]
    header += ["Baseline", "Speed-up"]
    results.publish(
        "interfaces",
        table(header, [table_row(name, row) for name, row in rows.items()]),
        page=harness.HERE / "interfaces.md",
    )


if __name__ == "__main__":
    main()
