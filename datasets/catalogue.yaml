# The real datasets. `sha256` is of the unpacked content, since archives get repacked.
# A download that matches `archive_sha256`, where an entry has one, is accepted too.
kddcup-10-percent:
  file: kddcup.data_10_percent.gz
  sha256: f8c8267ebcd9c0ed1fd7d6277fe5bfff8732e9b7db8e61b873542b2a534b6f9a
  addresses:
    - https://ndownloader.figshare.com/files/5976042
    - https://archive.ics.uci.edu/ml/machine-learning-databases/kddcup99-mld/kddcup.data_10_percent.gz
  credit: &kdd "KDD Cup 1999: Stolfo, Fan, Lee, Prodromidis and Chan (1999), doi:10.24432/C51C7N, CC BY 4.0"

kddcup-full:
  file: kddcup.data.gz
  sha256: 3ec2301a9a5d81b40937ba155b4713a77b60e85b89f0423257e58d566aa979fb
  archive_sha256: 3b6c942aa0356c0ca35b7b595a26c89d343652c9db428893e7494f837b274292
  addresses:
    - https://ndownloader.figshare.com/files/5976045
    - https://archive.ics.uci.edu/ml/machine-learning-databases/kddcup99-mld/kddcup.data.gz
  credit: *kdd

covertype:
  file: covtype.data.gz
  sha256: 0a9371cef7c964b5475d6053cc3e0894a5aa6f65ad1ed3ecb01c45aa96217945
  addresses:
    - https://ndownloader.figshare.com/files/5976039
    - https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz
  credit: >-
    Covertype: Blackard (1998), doi:10.24432/C50K5N, CC BY 4.0,
    copyright Jock A. Blackard and Colorado State University

anuran:
  file: anuran+calls+mfccs.zip
  member: Frogs_MFCCs.csv
  sha256: 8b161e8d8535b871043cce7ecb7a3496e4b8baef377f1fe9bd4bc91b6effca38
  addresses:
    - https://archive.ics.uci.edu/static/public/406/anuran+calls+mfccs.zip
    - https://archive.ics.uci.edu/ml/machine-learning-databases/00406/Anuran%20Calls%20(MFCCs).zip
  credit: >-
    Anuran Calls (MFCCs): Colonna, Nakamura, Cristo and Gordo (2015), doi:10.24432/C5CC9H, CC BY 4.0

# It stands for each dataset in adbench.csv. That also has the ROC AUCs, in percent, which Table D4
# of the ADBench paper gives for six of PyOD's detectors.
adbench:
  file: labelled/{file}
  addresses:
    - https://raw.githubusercontent.com/Minqi824/ADBench/3dac8221081e190f157d78e93bfa8867f90d0965/adbench/datasets/Classical/{upstream}
  credit: >-
    The labelled datasets of ADBench: Han, Hu, Huang, Jiang and Zhao, "ADBench: Anomaly Detection
    Benchmark", NeurIPS 2022, which names each one's source. Its repository has the BSD 2-Clause licence
