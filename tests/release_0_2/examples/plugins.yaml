# snakemake comparison --configfile examples/plugins.yaml
algorithms:
  centre:
    file: examples/centre_distance.py
    class: CentreDistance
    label: Distance from the centre
    add_to: [comparison]
  one-class-svm:
    class: sklearn.svm.OneClassSVM
    params: {nu: 0.015}
    add_to: [comparison]
