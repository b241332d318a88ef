"""Where R's well-known names went, for those that rstyle does not have."""

# What to write in Python.
SPELT_OTHERWISE = {
    "TRUE": "True",
    "FALSE": "False",
    "NULL": "None",
    "NA": "np.nan",
    "Inf": "np.inf",
    "c": "a list, such as [1, 2]",
    "cor": "x.corr() or np.corrcoef",
    "colnames": "x.columns",
    "data_frame": "pd.DataFrame",
    "dim": "x.shape",
    "arrows": "ax.annotate, on the axes that plot() returns",
    "grid": "ax.grid(), on the axes that plot() returns",
    "image": "ax.pcolormesh, or decision_regions",
    "matlines": "matplot(..., add=True)",
    "polygon": "ax.fill, on the axes that plot() returns",
    "rgb": "a tuple, such as (1.0, 0.0, 0.0, 0.5)",
    "box": "bty= or frame_plot= in plot()",
    "rect": "ax.fill, on the axes that plot() returns",
    "rug": 'points(x, par("usr")[2], pch="|")',
    "layout": "par(mfrow=), or ax= with matplotlib's subplots",
    "density": "scipy.stats.gaussian_kde",
    "rainbow": "numbers as col=, or matplotlib.colormaps",
    "gray": 'names such as "gray50"',
    "screeplot": "plot(prcomp(...))",
    "rect_hclust": "abline(h=) on the dendrogram",
    "plsr": "pls",
    "validationplot": "plot(fit)",
    "stepAIC": "step",
    "head": "x.head()",
    "ifelse": "np.where",
    "is_na": "pd.isna",
    "length": "len",
    "library": "from rstyle import *",
    "mean": "np.mean",
    "na_omit": "x.dropna()",
    "names": "x.columns",
    "ncol": "x.shape[1]",
    "nrow": "len",
    "order": "np.argsort",
    "paste": "an f-string",
    "quantile": "np.quantile",
    "rep": "np.tile or np.repeat",
    "rownames": "x.index",
    "sapply": "a list comprehension",
    "sd": "np.std(x, ddof=1)",
    "seq": "np.arange or np.linspace",
    "tapply": "x.groupby",
    "which": "np.flatnonzero",
    "write_csv": "x.to_csv",
}
# Each topic that is out of scope: the Python library for it, and R's names.
OUT_OF_SCOPE = {
    "survival models": ("lifelines", ("Surv", "survfit", "survdiff", "survreg", "coxph")),
    "mixed models": ("statsmodels (MixedLM)", ("lmer", "glmer", "lme")),
    "additive models": ("pygam", ("gam", "bam", "smooth_spline")),
    "time series models": ("statsmodels.tsa", ("arima", "auto_arima", "ar", "ts", "stl")),
    "support vector machines": ("scikit-learn (sklearn.svm)", ("svm", "ksvm")),
    "neural networks": ("PyTorch", ("nnet", "neuralnet", "keras_model_sequential")),
    "association rules": ("mlxtend", ("apriori", "eclat")),
    "causal forests": ("econml", ("causal_forest", "causalTree")),
    "Gaussian processes": ("scikit-learn (sklearn.gaussian_process)", ("laGP", "aGP", "gausspr")),
}


def whereabouts(name: str) -> str | None:
    """A sentence on what stands in for R's `name`, if it is a well-known one."""
    plain = name.replace(".", "_")
    if plain in SPELT_OTHERWISE:
        return f"For R's {name}, write {SPELT_OTHERWISE[plain]}."
    for topic, (library, names) in OUT_OF_SCOPE.items():
        if plain in names:
            return f"rstyle has no {topic}. For R's {name}, use {library}."
    return None
