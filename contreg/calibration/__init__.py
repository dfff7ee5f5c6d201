"""An average of ridge fits over pretreatments and ranges of a spectrum, on arrays.

`expansion` appends the few columns that are not linear in the predictors: SNV spectra and kernels.
Every one of the `views` is then a linear map of some columns, by one of the `filters`. So the fits
that `ensemble` averages merge into one equation, like that of any other method.
"""
