"""Makes a GGUF file of the multilingual test embedder, for the Chinese half of preference.ts.

    pip install torch transformers sentencepiece protobuf
    python convert-multilingual.py LLAMA_CPP_CHECKOUT OUTPUT.gguf
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

llama_cpp, output = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    snapshot_download(MODEL, local_dir=folder, allow_patterns=["*.json", "model.safetensors", "sentencepiece.bpe.model"])
    config = Path(folder, "config.json")
    # It is BERT with XLM-R's tokenizer, but without XLM-R's offset of positions.
    changes = {"architectures": ["XLMRobertaModel"], "pad_token_id": None}
    config.write_text(json.dumps({**json.loads(config.read_text()), **changes}))
    converter = Path(llama_cpp, "convert_hf_to_gguf.py")
    subprocess.run([sys.executable, converter, folder, "--outtype", "f16", "--outfile", output], check=True)
