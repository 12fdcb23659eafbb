"""The site's own mail classifier: Naive Bayes and a margin learner over one set of hashed features.

features.py
    `extract(message, evidence) -> Features`, a small array. Of the findings in `evidence` only the names count.
model.py
    `MODEL_FILE`, `load_model(path) -> Model`, `save_model(model, path)`. A Model never changes. It has `version`, `ham`
    and `spam` (sample counts), `is_quiet`, `score(features) -> Score`, `findings(message, evidence)` and
    `telling_words(message, evidence)`. `Score.points` is what the findings add to a message's rule points, and
    `Score.naive_bayes` is what Naive Bayes would give alone, on the same scale.
learning.py
    `train(samples, version=0) -> Trained`, from `(features, is_spam)` pairs in arrival order. `Trained.model` is the
    model, and `Trained.held_out[i]` the points of sample i from a model that had not learned it.
    `correct(model, features, was=..., now=..., version=...) -> Model` adds, relabels or forgets one sample.
    `score_then_learn(samples) -> Iterator[Score]` is the online protocol.

The other modules serve these three. docs/accuracy.md explains the method.
"""
