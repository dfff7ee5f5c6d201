# Record what R's pls and MASS give, so that the tests can compare with them without R.
# Run from the top of the repository: Rscript tests/reference/peers.R
suppressPackageStartupMessages(library(pls))

problem <- function(name, responses, scale, ncomp = NA) {
  frame <- Filter(is.numeric, read.csv(file.path("data", paste0(name, ".csv"))))
  X <- as.matrix(frame[setdiff(names(frame), responses)])
  list(name = name, X = X, Y = as.matrix(frame[responses]), scale = scale, ncomp = ncomp)
}

hald <- problem("hald", "y", TRUE, 4)
gasoline <- problem("gasoline", "octane", FALSE, 6)
oliveoil <- problem("oliveoil", c("yellow", "green", "brown", "glossy", "transp", "syrup"), TRUE, 4)
longley <- problem("longley", "TOTEMP", TRUE)

# Of a spectrum, keep every 40th channel: enough to catch a fault, and the files stay small.
kept_terms <- function(p) colnames(p$X)[seq(1, ncol(p$X), by = if (ncol(p$X) > 100) 40 else 1)]

fit_mvr <- function(p, method) {
  mvr(Y ~ X, p$ncomp, data = p[c("X", "Y")], method = method, scale = p$scale,
      validation = "LOO", jackknife = TRUE)
}

# An array of terms x responses x factors, as one row for each cell.
long <- function(values, p, terms, column) {
  dimnames(values) <- list(term = terms, response = colnames(p$Y), ncomp = seq_len(p$ncomp))
  cells <- as.data.frame.table(values, responseName = column)[c(3, 2, 1, 4)]
  cells[cells$term %in% c("Intercept", kept_terms(p)), ]
}

coefficients_of <- function(p, fit) {
  values <- coef(fit, ncomp = seq_len(p$ncomp), intercept = TRUE)
  # pls reports slopes on the scaled predictors.
  if (p$scale) values <- values / c(1, fit$scale)
  long(values, p, c("Intercept", colnames(p$X)), "estimate")
}

curves_of <- function(p, fit) {
  by_response <- function(measure) c(drop(measure$val))
  data.frame(
    ncomp = rep(0:p$ncomp, each = ncol(p$Y)),
    response = colnames(p$Y),
    loo_rmsep = by_response(RMSEP(fit, estimate = "CV")),
    explained_x = rep(c(0, unname(cumsum(explvar(fit)))), each = ncol(p$Y)),
    explained_y = 100 * by_response(R2(fit, estimate = "train"))
  )
}

jackknife_of <- function(p, fit) {
  variances <- function(use_mean) {
    values <- var.jack(fit, ncomp = seq_len(p$ncomp), use.mean = use_mean)
    long(values, p, colnames(p$X), if (use_mean) "var_about_mean" else "var_about_fit")
  }
  cbind(variances(TRUE), variances(FALSE)["var_about_fit"])
}

tabulate_mvr <- function(extract, problems, methods = c("simpls", "kernelpls", "svdpc")) {
  do.call(rbind, lapply(problems, function(p) do.call(rbind, lapply(methods, function(method) {
    cbind(data = p$name, scale = p$scale, method = sub("svdpc", "pcr", method),
          extract(p, fit_mvr(p, method)))
  }))))
}

ridge_of <- function(p) {
  lambda <- c(0, 0.001, 0.01, 0.1, 1, 10)
  fit <- MASS::lm.ridge(p$Y ~ p$X, lambda = lambda)
  terms <- c("Intercept", colnames(p$X))
  each <- function(values) rep(unname(values), each = length(terms))
  data.frame(data = p$name, lambda = each(lambda), gcv = each(fit$GCV), term = terms,
             estimate = c(t(coef(fit))))
}

save_table <- function(table, name) {
  # write.csv alone would stop at 15 digits.
  table[] <- lapply(table, function(x) if (is.double(x)) sprintf("%.17g", x) else x)
  write.csv(table, file.path("tests", "reference", name), quote = FALSE, row.names = FALSE)
}

save_table(tabulate_mvr(coefficients_of, list(hald, gasoline, oliveoil)), "r_coefficients.csv")
save_table(tabulate_mvr(curves_of, list(hald, gasoline, oliveoil)), "r_curves.csv")
save_table(
  tabulate_mvr(jackknife_of, list(hald, modifyList(hald, list(scale = FALSE)), gasoline), "simpls"),
  "r_jackknife.csv"
)
save_table(rbind(ridge_of(hald), ridge_of(longley)), "r_ridge.csv")
