"""Analyse Hald's cement data, and draw Figure 1 of Sundberg (2002) in the current folder."""

from contreg import compare, cr, datasets

hald = datasets.load("hald")
print(cr("y ~ .", hald, scale=True).summary(), end="\n\n")

methods = compare("y ~ .", hald, scale="once")
print(methods)
methods.plot().figure.savefig("figure1.png", dpi=130)
print("\nWrote figure1.png")
