# Writes r_analysis.csv: what R gives for an ordinary analysis of the prostate data.
# Run from the top of the repository, with the packages car and sandwich.

d <- read.csv("data/prostate.csv")
d$grade <- factor(pmin(d$gleason, 8))
d$w <- 1 + seq_len(nrow(d)) %% 3
models <- list(
  plain = lm(lpsa ~ lcavol * grade + poly(age, 2) + svi, d),
  weighted = lm(lpsa ~ lcavol * grade + age + svi, d, weights = w),
  offset = lm(lpsa ~ lcavol + grade + offset(lweight / 2), d),
  origin = lm(lpsa ~ lcavol + svi + age - 1, d)
)

long <- function(model, table, values) {
  values <- as.matrix(values)
  data.frame(model, table, row = rownames(values)[row(values)],
             column = colnames(values)[col(values)], value = signif(c(values), 12))
}

tables <- lapply(names(models), function(name) {
  fit <- models[[name]]
  errors <- function(covariance) sqrt(diag(covariance))
  coefficients <- cbind(
    coef = coef(fit), linear = errors(vcov(fit)), hc3 = errors(sandwich::vcovHC(fit, "HC3")),
    hac = errors(sandwich::NeweyWest(fit, lag = 2, prewhite = FALSE))
  )
  rbind(
    long(name, "coefficients", coefficients),
    long(name, "anova", anova(fit)),
    long(name, "Anova", car::Anova(fit)),
    long(name, "terms", head(predict(fit, type = "terms"), 3))
  )
})
write.csv(do.call(rbind, tables), "tests/reference/r_analysis.csv", row.names = FALSE)
