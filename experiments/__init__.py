"""The commands of rbmjax. Their settings and outputs are public; these modules are not."""
