# The study in the release's docs/plugins.md, on two generated tables and with one seed and size.
algorithms:
  centre:
    file: nearest_centre.py
    class: NearestCentre
    label: Nearest centre

study:
  name: mine
  algorithms: [centre, lof]
  datasets: [tables/*.csv]
  data: {label: is_fraud, ignore: [id], scale: standard}
  params:
    centres: [2, 16]
  seeds: [1]
  repeats: 1
  scaling:
    rows: [2000]

style:
  font: {family: serif, size: 9}
