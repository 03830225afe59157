"""Find topics in texts, and show each one's top words and typical texts. Needs scikit-learn.

python examples/topics.py texts.txt --topics 20
"""

import argparse
import textwrap
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from kmeans_fast import describe, fit

SHOWN = 2
THEMES = [
    "orbit rocket launch comet planet telescope lunar crater",
    "flour oven dough butter yeast whisk pastry sugar",
    "goal keeper league referee penalty striker match season",
    "chord melody tempo violin choir rhythm piano encore",
]
COMMON = "new today people great time good year week long small"


def generated(count=2000):
    """Strings of words on a few themes, for a run without a file."""
    rng = np.random.default_rng(0)
    themes = [THEMES[theme].split() for theme in rng.integers(len(THEMES), size=count)]
    return [" ".join([*rng.choice(words, 5), *rng.choice(COMMON.split(), 4)]) for words in themes]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts", nargs="?", type=Path, help="a UTF-8 file with a text on each line")
    parser.add_argument("--topics", type=int, default=len(THEMES), help="default: 4")
    options = parser.parse_args()
    texts = (
        options.texts.read_text("utf-8").removesuffix("\n").split("\n")
        if options.texts
        else generated()
    )

    vectoriser = TfidfVectorizer(min_df=2, stop_words="english")
    tf_idf = vectoriser.fit_transform(texts)
    clustering = fit(tf_idf, options.topics, metric="cosine")
    description = describe(tf_idf, clustering, columns=vectoriser.get_feature_names_out())

    top_words = description.distinctive
    for topic in np.argsort(-description.sizes, kind="stable"):
        print(f"topic {topic}, {description.sizes[topic]} texts: {', '.join(top_words[topic])}")
        for row in description.typical[topic][:SHOWN]:
            print(f"    {textwrap.shorten(texts[row], 90)!r}")
    if without := np.count_nonzero(clustering.labels == -1):
        print(f"texts without a telling word, and so without a topic: {without}")


if __name__ == "__main__":
    main()
