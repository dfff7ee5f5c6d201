# Writes wine_scores.csv: SIMPLS scores on the class indicators, for every tenth row of the wine data.
# Run from the repository's root. The file is from R 4.2.2 and pls 2.8-1.
library(pls)
wine <- read.csv("data/wine.csv")
Y <- model.matrix(~ cultivar - 1, wine)
X <- as.matrix(wine[-1])
rows <- seq(1, nrow(wine), 10)
tables <- lapply(c(FALSE, TRUE), function(scale) {
  fit <- plsr(Y ~ X, ncomp = 4, method = "simpls", scale = scale)
  data.frame(scale = scale, row = rows - 1, unclass(scores(fit))[rows, ])
})
write.csv(do.call(rbind, tables), "tests/classes/wine_scores.csv", row.names = FALSE)
