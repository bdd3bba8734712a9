import mesa


class Walk(mesa.Model):
    """A population that gains or loses one member a step, with reporters that say nothing about it too."""

    def __init__(self, size=4, birth=0.5, rng=None):
        super().__init__(rng=rng)
        self.size, self.birth = size, birth
        reporters = {
            "size": "size",
            "noise": lambda model: 1e6 * model.random.random(),
            "constant": lambda model: 7,
            "gappy": lambda model: 1.0 if model.random.random() < 0.5 else float("nan"),
        }
        self.datacollector = mesa.DataCollector(reporters)
        self.datacollector.collect(self)

    def step(self):
        self.size += 1 if self.random.random() < self.birth else -1
        self.datacollector.collect(self)

    def extinct(self):
        return self.size == 0
