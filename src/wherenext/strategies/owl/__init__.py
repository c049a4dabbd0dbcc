"""OWL-GPS (Khan, Sarkar, Vorobeychik and Bondi-Kelly, arXiv 2602.17605). Equation numbers are that paper's."""
