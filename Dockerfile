# Not run: this image has never been built by the project, so check it before you rely on it.

FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/ntf \
    && /opt/ntf/bin/pip install --no-cache-dir -c /source/requirements.lock "/source[tracing]"

FROM python:3.11-slim
COPY --from=build /opt/ntf /opt/ntf
RUN useradd --system --uid 10001 --create-home ntf
USER 10001
ENV PATH=/opt/ntf/bin:$PATH
EXPOSE 8000
ENTRYPOINT ["ntf"]
CMD ["api", "--host", "0.0.0.0"]
