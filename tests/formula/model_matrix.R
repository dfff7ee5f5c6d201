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
  "y ~ scale(a, center = FALSE) + pmax(b, 0)",
  "y ~ factor(k, c(8, 6, 4))", "y ~ factor(k, levels = c('6', '8', '4'), labels = c('m', 'h', 'l'))",
  "y ~ relevel(factor(g), ref = 'w') + relevel(as.factor(k), 2)", "y ~ interaction(g, h)",
  "y ~ g + h %in% g", "y ~ g + a %in% g", "y ~ I(k %in% c(4, 8)) + I(!g %in% c('u', 'z'))",
  "y ~ I(k %% 4) + I(3 * k %% 4) + I(-k %/% 4) + I(a / k %% 5 * 2)",
  "y ~ I(k %in% 3:6) + I(k %in% c(1:2, 8)) + bs(a, knots = 2:4)", "y ~ I(k %in% (2 * 2:3))",
  "y ~ poly(a, 2, raw = T) + scale(b, center = F)", "y ~ I(a * !(b > 0)) + I(!b > 0 & a > 2)",
  "y ~ round(exp(a), digits = 1) + pmin(a, quantile(a, probs = 0.7))",
  "y ~ I(a - mean(a, na.rm = TRUE)) + rowMeans(cbind(a, b), na.rm = T)",
  "y ~ I(cbind(a, b) / max(cbind(a, b)))", "y ~ I(cbind(a, b) - mean(cbind(a, b)) / sd(cbind(a, b)))",
  "y ~ scale(cbind(a, b), colMeans(cbind(a, b)), colSums(cbind(a, b)))",
  "y ~ ns(a, 3)", "y ~ ns(a, df = 4, intercept = TRUE) - 1", "y ~ ns(b)", "y ~ ns(k, df = 2)",
  "y ~ ns(a, knots = c(2.6, 3.7), Boundary.knots = c(2, 4.5))",
  "y ~ cut(a, 3)", "y ~ cut(a, c(0, 2.54, 4, Inf))", "y ~ cut(k, c(4, 6, 9), right = FALSE)",
  "y ~ cut(a, quantile(a, 0:3 / 3), include.lowest = TRUE)", "y ~ cut(a, 4, labels = FALSE)",
  "y ~ a + b + -1", "y ~ . - a + rowSums(cbind(a, b))"
)
columns <- lapply(formulas, function(f) {
  X <- model.matrix(as.formula(f), d)
  X <- X[, colnames(X) != "(Intercept)", drop = FALSE]
  data.frame(formula = f, column = colnames(X), unname(t(X)))
})
write.csv(do.call(rbind, columns), "model_matrix.csv", row.names = FALSE)
