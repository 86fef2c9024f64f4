"""The shape of a population: Vietoris-Rips persistence and CROCKER matrices."""
