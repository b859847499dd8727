# The study that release 0.2.0 ran here: outlierbench reproduce stored --configfile study.yaml
set: {seconds: 120}
datasets:
  own: {file: own.csv, params: {label: bad}}
  second: {file: second.csv, params: {label: bad}}
  third: {file: third.csv, params: {label: bad}}
experiments:
  against_labels: {paper: stored, dataset: own, algorithms: [lof, mr-dlof, iforest], params: {k: 5}, nodes: 2, against: labels}
  against_lof: {paper: stored, measure: quality, dataset: own, algorithms: [mr-lof, fomauc], params: {k: 5, theta: 1.5, intervals: 6}, against: lof}
  against_weighted: {paper: stored, measure: quality, dataset: own, algorithms: [wknnom], params: {k: 3, f: [0, 2], top: 10}, against: weighted}
  unequal: {paper: stored, dataset: own, algorithms: [goda, bod], params: {k: 5, r: 0.5}, speeds: [2, 1]}
  on_mrjob: {paper: stored, dataset: own, algorithms: [knn], params: {k: 5}, engine: mrjob, nodes: 2}
  same_rows: {paper: stored, measure: quality, dataset: [own, second, third], algorithms: [ensemble, knn], params: {k: 5}, seeds: [1], protocol: same_rows, against: labels}
  split: {paper: stored, measure: quality, dataset: own, algorithms: [lof], params: {k: 5}, seeds: [1, 2], protocol: adbench, against: labels}
figures:
  stored_quality: {paper: stored, kind: scatter, experiment: against_labels, x: seconds, y: roc_auc, caption: Quality.}
  stored_recall: {paper: stored, experiment: against_weighted, x: f, y: neighbor_recall, caption: Recall.}
  stored_traffic: {paper: stored, kind: table, experiment: unequal, by: [k, r], y: rows_sent, caption: Traffic.}
  stored_timeline: {paper: stored, kind: timeline, experiment: unequal, caption: Timeline.}
  stored_scores: {paper: stored, kind: scores, experiment: same_rows, y: roc_auc, caption: Scores.}
  stored_ranks: {paper: stored, kind: ranks, experiment: same_rows, y: roc_auc, caption: Ranks.}
  stored_tradeoff: {paper: stored, kind: tradeoff, experiment: same_rows, x: seconds, y: roc_auc, caption: Quality against time.}
  stored_split: {paper: stored, kind: scores, experiment: split, y: average_precision, caption: Scores of new rows.}
