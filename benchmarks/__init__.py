"""Benchmarks. Run each from the project root as `python -m benchmarks.NAME`; all take `--help`.

speed     k_means beside scikit-learn, faiss, SuperKMeans and scikit-learn-intelex
cliffs    k_means over a grid of shapes and on awkward data
predict   labelling new rows
memory    peak extra memory, and time against the number of points
quality   how good and how fast fit is when given only a count
choose    maximin and choose_k
files     a 6 GB file under a limit on memory
cluster   Dask beside dask-ml, and the costs of a round
"""
