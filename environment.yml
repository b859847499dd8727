# The conda route: conda env create -f environment.yml && conda activate outlierbench
# Spark also needs Java 17 or newer: conda install openjdk, or the machine's own.
name: outlierbench
channels: [conda-forge, nodefaults]
dependencies:
  - python >=3.11,<3.15
  - cloudpickle >=3
  - jinja2 >=3.1
  - markdown-it-py >=3
  - matplotlib-base >=3.9
  - numba >=0.61.2
  - numpy >=2.2
  - pandas >=2.2.2
  - psutil >=6
  - pygments >=2.18
  - scikit-learn >=1.6
  - scipy >=1.15
  - threadpoolctl >=3.5
  - tqdm >=4.66
  - pip
  # This project, and what else it needs: Snakemake, PyArrow, the file readers, PySpark, mrjob and PyOD.
  - pip:
      - -e .[spark,mrjob,pyod]
