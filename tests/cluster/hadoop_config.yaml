# Figure 5 of MR-DLOF and the engines' figure, both in the `engines` target, at one small size.
set:
  seconds: 900
  engine_rows: [4000]
  engines: [local, hadoop]
  dlof_job_rows: [4000]
  dlof_engines: [hadoop]
experiments:
  dlof_jobs: {paper: engines}
figures:
  fig5_time: {paper: engines}
