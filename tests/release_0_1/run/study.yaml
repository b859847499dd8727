# The study that release 0.1.0 ran here: outlierbench reproduce stored --configfile study.yaml
set: {seconds: 60}
datasets:
  own: {file: own.csv, params: {label: bad}}
experiments:
  against_labels: {paper: stored, dataset: own, algorithms: [lof, knn, mr-dlof, iforest], params: {k: 5}, nodes: 2, against: labels}
  against_lof: {paper: stored, measure: quality, dataset: own, algorithms: [mr-lof, fomauc], params: {k: 5, theta: 1.5, intervals: 6}, against: lof}
  against_weighted: {paper: stored, measure: quality, dataset: own, algorithms: [wknnom], params: {k: 3, f: [0, 2], top: 10}, against: weighted}
  unequal: {paper: stored, dataset: own, algorithms: [goda, bod, penl], params: {k: 5, r: 0.5}, speeds: [2, 1]}
figures:
  stored_quality: {paper: stored, kind: scatter, experiment: against_labels, x: seconds, y: roc_auc, caption: Quality.}
  stored_recall: {paper: stored, experiment: against_weighted, x: f, y: neighbor_recall, caption: Recall.}
  stored_traffic: {paper: stored, kind: table, experiment: unequal, by: [k, r], y: rows_sent, caption: Traffic.}
  stored_timeline: {paper: stored, kind: timeline, experiment: unequal, caption: Timeline.}
