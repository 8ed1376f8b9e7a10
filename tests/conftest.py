import os

# Google's clients otherwise probe for cloud credentials.
os.environ["NO_GCE_CHECK"] = "true"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
