# Writes model_matrix_data.csv and model_matrix.csv. Run here: Rscript model_matrix.R
library(splines)
set.seed(1)
n <- 12
d <- data.frame(y = round(runif(n, 1, 9), 2), a = round(runif(n, 1, 5), 2), b = round(rnorm(n), 2),
                k = sample(rep(c(4L, 6L, 8L), 4)), g = rep(c("u", "v", "w"), 4),
                h = rep(c("p", "q"), each = 6), x.1 = round(runif(n), 2))
write.csv(d, "model_matrix_data.csv", row.names = FALSE)
formulas <- c(
  "y ~ .", "y ~ . - g - k", "y ~ . + I(a^2)", "y ~ (a + b + g)^2", "y ~ (. - g - h)^3",
  "y ~ (.)^2 - a:b", "y ~ a * g", "y ~ g * h", "y ~ g / a", "y ~ (. - g - h):g", "y ~ g + a - 1",
  "y ~ 0 + g:h", "log(y) ~ .", "y ~ log(a) + exp(b) + sqrt(x.1) + log(a, 2)", "y ~ poly(a, 3)",
  "y ~ poly(a, 2, raw = TRUE) + scale(b)", "y ~ factor(k) * b + I(k^2)", "y ~ bs(a, df = 5)",
  "y ~ I(a > 2 & b < 0) + ifelse(h == 'p', a, 0)", "y ~ I((a - mean(a)) / sd(a)) + I(-b^2)",
  "y ~ scale(a, center = FALSE) + pmax(b, 0)"
)
columns <- lapply(formulas, function(f) {
  X <- model.matrix(as.formula(f), d)
  X <- X[, colnames(X) != "(Intercept)", drop = FALSE]
  data.frame(formula = f, column = colnames(X), unname(t(X)))
})
write.csv(do.call(rbind, columns), "model_matrix.csv", row.names = FALSE)
