source("helpers/check.R")

x <- data.frame(warpbreaks[c("wool", "tension")], loom = seq_len(54) %% 5L, wear = sin(1:54))
y <- warpbreaks$breaks

# Without a penalty, a factor has the treatment coding of glm.
ours <- fenchel(x, y, "poisson", "none")
theirs <- glm(y ~ ., poisson, x, control = list(epsilon = 1e-12))
check(coef(ours)[c("wool[A]", "tension[L]")] == 0)
check(near(coef(ours)[-c(2, 4)], coef(theirs)))
check(near(predict(ours, x), fitted(theirs)))

# Levels go by value, and a new one needs a penalty.
shuffled <- transform(x, wool = as.character(wool), tension = factor(tension, c("H", "L", "M")))
check(near(predict(ours, shuffled[30:40, ]), fitted(theirs)[30:40]))
check(says("'wool' has the level 'C'", predict(ours, transform(x, wool = "C"))))

one_hot <- cbind(diag(2)[x$wool, ], diag(3)[x$tension, ], x$loom, x$wear)
ridge <- fenchel(x, y, lambd = 0.1, penalty_factor = c(wear = 3))
check(near(coef(ridge), coef(fenchel(one_hot, y, lambd = 0.1, penalty_factor = c(rep(1, 6), 3)))))
check(near(predict(ridge, transform(x, wool = "C")), predict(ridge, x) - coef(ridge)[1 + c(unclass(x$wool))]))
folds <- rep_len(1:3, 54)
check(near(cv_fenchel(x, y, foldid = folds)$cvm, cv_fenchel(one_hot, y, foldid = folds)$cvm, 0.1))

check(says("'wool' of x has NA at row 3", fenchel(transform(x, wool = replace(wool, 3, NA)), y)))
check(says("column 'wear'", fenchel(transform(x, wear = replace(wear, 3, Inf)), y)))
check(says("'day' of x is a Date", fenchel(transform(x, day = Sys.Date()), y)))
report()
