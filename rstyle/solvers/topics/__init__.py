"""Topic models: the posterior mode, the weights of documents, and the evidence for K."""
