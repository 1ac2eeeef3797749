# Nemotron on Nebius: ultra, super, nano, then the fast one
# These models reason before they answer, so their text is read, and they give no probability.
# The key is NEBIUS_API_KEY. A ceiling needs their prices, in --prices FILE.
models:
  - nebius:nvidia/Nemotron-3-Ultra-550b-a55b,read=text,max_tokens=4096,name=ultra
  - nebius:nvidia/nemotron-3-super-120b-a12b,read=text,max_tokens=4096,name=super
  - nebius:nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B,read=text,max_tokens=4096,name=nano
  - nebius:nvidia/Nemotron-3_5-Lightning,read=text,max_tokens=4096,name=fast
