# Time a cross-validated PLS curve, and print the version of pls, the seconds and the RMSEP.
# Arguments: a file of doubles (by column: fold labels, y, X), its rows, the number of factors.
suppressPackageStartupMessages(library(pls))
args <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), nrow = as.integer(args[2]))
frame <- list(y = values[, 2], X = values[, -(1:2)])
segments <- unname(split(seq_len(nrow(values)), values[, 1]))

times <- c()
while (sum(times) < 1) {
  times <- c(times, system.time(
    fit <- plsr(y ~ X, as.integer(args[3]), data = frame, validation = "CV", segments = segments)
  )[["elapsed"]])
}
rmsep <- sqrt(fit$validation$PRESS / nrow(values))
cat(format(packageVersion("pls")), sprintf("%.17g", c(min(times), rmsep)))
