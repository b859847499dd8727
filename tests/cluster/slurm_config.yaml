# The paper run at a small size, with figure 6 of MR-DLOF as the target `cluster`.
run: paper
set:
  kdd_source: kddcup-10-percent
  dlof_node_rows: [2000]
  dlof_nodes: [1, 2]
  memory_gb: 6
  variations: false
  timed_samples: [0]
  labelled_sets: [glass]
experiments:
  dlof_nodes: {paper: cluster}
figures:
  fig6_nodes: {paper: cluster}
