"""Wherever memory runs out, a call raises MemoryError, and the process lives on."""

import pytest
from checks import measures_memory, run_python

# Each cap is tried in a forked child. It first fills the heap's free space, or the call would be
# served from there; the cap then leaves so many bytes more.
SWEEP = """
    import os, resource, traceback
    import numpy as np
    from kmeans_fast import *

    random = np.random.default_rng(0)
    x = np.exp(2 * random.normal(size=(3000, 2)))
    wide = random.normal(size=(1500, 40)).astype(np.float32)
    labels = random.integers(5, size=1500)

    def outcome(call, room):
        with open("/proc/self/statm") as sizes:
            size = int(sizes.read().split()[0]) * resource.getpagesize()
        ballast, hard = None, resource.getrlimit(resource.RLIMIT_AS)[1]
        caps = [(size + extra, hard) for extra in (0, room)]
        resource.setrlimit(resource.RLIMIT_AS, caps[0])
        for length in (1 << 16, 1 << 12, 600):
            try:
                while True:
                    ballast = ballast, bytes(length)
            except MemoryError:
                pass
        resource.setrlimit(resource.RLIMIT_AS, caps[1])
        try:
            result = call()
        except MemoryError:
            result = None
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
        return result

    def sweep(call):
        expected = repr(call())
        codes, room = [], 0
        while codes[-3:] != [0] * 3:
            if (child := os.fork()) == 0:
                try:
                    result = outcome(call, room)
                    os._exit(1 if result is None else 0 if repr(result) == expected else 2)
                except BaseException:
                    traceback.print_exc()
                    os._exit(3)
            codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            assert codes[-1] in (0, 1), f"exit code {codes[-1]} with {room} bytes of room"
            room += STEP + room // 16
        return codes.count(1)
"""
SETUPS = {
    "scipy": """
    from scipy import sparse
    text = sparse.random(1500, 4000, 0.003, "csr", random_state=0)
    """,
    "sklearn": """
    from kmeans_fast.sklearn import KMeans, MiniBatchKMeans
    def streamed(points):
        stream = MiniBatchKMeans(20)
        for first in range(0, 1500, 500):
            stream.partial_fit(points[first : first + 500])
        return stream.inertia_
    """,
}
CALLS = {
    "k_means(wide, wide[:50], 3, threads=T)": [],
    "fit(x, 20, threads=T)": [],
    "fit(wide, 30, metric='cosine', weights=labels, threads=T)": [],
    "fit(x[:, 0], 9, threads=T)": [],
    "fit(x, x[:20], sizes='equal', max_iterations=3, threads=T)": [],
    "choose_k(x, range(2, 6), threads=T)": [],
    "maximin(wide, max_clusters=40, threads=T)": [],
    "silhouette(wide, labels, threads=T), silhouette(wide, labels, sample=50, threads=T)": [],
    "describe(wide, labels, threads=T).means": [],
    "Model(wide[:300]).nearest(wide, 3, threads=T)": [],
    "gaussian_classes([[0, 0], [1, 1]], [np.eye(2)] * 2, 5000)": [],
    "fit(text, 8, threads=T)": ["scipy"],
    "Model(text[:20].toarray()).nearest(text, 3, threads=T)": ["scipy"],
    "silhouette(text, labels, threads=T), describe(text, labels, threads=T).radii": ["scipy"],
    "streamed(wide), streamed(text)": ["scipy", "sklearn"],
    "KMeans(20).fit_transform(wide)": ["sklearn"],
}


@measures_memory
@pytest.mark.parametrize("call", CALLS)
def test_every_cap_gives_the_result_or_a_memory_error(call):
    for package in CALLS[call]:
        pytest.importorskip(package)
    refusals = run_python(
        SWEEP,
        *(SETUPS[package] for package in CALLS[call]),
        f"STEP = 20_000\nfor T in (1, 4): print(sweep(lambda: ({call})))",
        OPENBLAS_NUM_THREADS="1",
        MALLOC_ARENA_MAX="1",  # Otherwise each worker has 64 MB of addresses set aside.
        PYTHONFAULTHANDLER="1",
    )
    assert min(map(int, refusals.split())) > 0
