"""Benchmarks. Run each from the project root as `python -m benchmarks.NAME`; all take `--help`.

speed          k_means beside scikit-learn, faiss, SuperKMeans, rabitqlib and intelex
shapes         k_means on seeded workloads of any shape, beside scikit-learn and faiss
cliffs         k_means over a grid of shapes and on awkward data
predict        labelling new rows
nearest        the nearest few centroids beside faiss
streams        partial_fit beside scikit-learn
memory         peak extra memory, and time against the number of points
quality        how good and how fast fit is when given only a count, at every effort
optima         fit on planted classes, and against the best known on small tables
indexes        fit on embeddings beside faiss, SuperKMeans and rabitqlib, with recall
codebooks      product quantisation beside faiss
text           sparse text beside scikit-learn and sparsekmeans
one_column     fit on one column beside ckwrap
sizes          fit with limits on sizes, beside k-means-constrained and fit without them
hard_searches  fit with extreme weights, with k near n, and on shapeless data
choose         maximin and choose_k
counts         how often choose_k finds the true count on generated sets
verdicts       choose_k on real sets beside the silhouette loop, and on shapeless ones
silhouette     the exact silhouette beside scikit-learn
files          a 6 GB file under a limit on memory
cluster        Dask beside dask-ml, and the costs of a round
"""
