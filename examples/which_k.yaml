# The evidence of docs/choosing.md: outlierbench reproduce --configfile examples/which_k.yaml
study:
  name: which_k
  algorithms: [knn, lof]
  datasets: [adbench]
  params:
    k: [5, 10, 20, 40, 75]
  seeds: [1]
  scaling: {rows: []}
