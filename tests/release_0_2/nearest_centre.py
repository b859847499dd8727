from sklearn.cluster import KMeans


class NearestCentre:
    """The distance to the nearest centre of k-means."""

    def __init__(self, centres=8, seed=0):
        self.centres, self.seed = centres, seed

    def fit(self, X):
        self.model_ = KMeans(self.centres, random_state=self.seed).fit(X)
        self.scores_ = self.score_new(X)

    def score_new(self, X):
        return self.model_.transform(X).min(axis=1)
