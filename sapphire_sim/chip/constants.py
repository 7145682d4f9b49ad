"""The model's single figures. data/model/constants.csv gives each one's source."""

from sapphire_sim.support import bundle

CONSTANTS = {row["name"]: float(row["value"]) for row in bundle.read_table("model/constants.csv")}
