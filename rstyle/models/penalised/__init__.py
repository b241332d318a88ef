"""What gamlr, glmnet and dmr share: arguments per column, criteria, and labelled output."""
