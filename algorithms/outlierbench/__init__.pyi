# A line here registers a detector. Its method name is that of its file, with - in place of _.
from outlierbench.detectors.base import GraphDetector as GraphDetector
from outlierbench.detectors.cof import COF as COF
from outlierbench.detectors.db import DBOutlier as DBOutlier
from outlierbench.detectors.ensemble.ensemble import NeighborEnsemble as NeighborEnsemble
from outlierbench.detectors.ensemble.ensemble import load as load
from outlierbench.detectors.inflo import INFLO as INFLO
from outlierbench.detectors.knn import KNN as KNN
from outlierbench.detectors.lof import LOF as LOF
from outlierbench.detectors.loop import LoOP as LoOP
from outlierbench.detectors.odin import ODIN as ODIN
from outlierbench.neighbors.graph import NeighborGraph as NeighborGraph
from outlierbench.neighbors.graph import neighbor_graph as neighbor_graph
from outlierbench.papers.goda.bod import BOD as BOD
from outlierbench.papers.goda.goda import GODA as GODA
from outlierbench.papers.goda.penl import PENL as PENL
from outlierbench.papers.mr_dlof import MRDLOF as MRDLOF
from outlierbench.papers.mr_lof.fomauc import FOMAUC as FOMAUC
from outlierbench.papers.mr_lof.gdlof import GDLOF as GDLOF
from outlierbench.papers.mr_lof.mr_lof import MRLOF as MRLOF
from outlierbench.papers.wknnom.wknnom import WKNNOM as WKNNOM
from outlierbench.shards import NpyParts as NpyParts

METHODS: dict[str, str]
MODULE_OF: dict[str, str]
